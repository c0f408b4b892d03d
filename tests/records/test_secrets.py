import json

import pytest

from subagents import mask_secrets

from ..support.records import record

S = "Zx81Qw72Er63Ty54Ui45Op36As27Df18Gh09"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\nMIIE{S}\n"


@pytest.mark.parametrize(
    "text",
    [
        f"sk-proj-{S}",
        f"sk-ant-api03-{S}",
        f"ghp_{S}",
        f"xoxb-123-{S}",
        f"AIza{S}",
        f"hf_{S}",
        f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{S}",
        f"Authorization: Bearer {S}",
        f"Authorization: Basic {S}==",
        f"bearer {S}",
        f"postgresql://app:{S}@db/sales",
        f"redis://:p@ss{S}@db",
        f"https://example.test/?a=1&api_key={S}&b=2",
        f"https://example.test/?key={S}",
        f"AWS_SECRET_ACCESS_KEY={S}",
        f"password: {S}",
        f'{{"client_secret": "two words {S}"}}',
        f"{{'x-api-key': '{S}'}}",
        f"<td>token=&quot;{S}&quot;</td>",
        PEM + "-----END RSA PRIVATE KEY-----",
        PEM,
        f"1\t-----BEGIN PRIVATE KEY-----\n2\tMIIE{S}\n3\t{S}",
        f'["-----BEGIN PRIVATE KEY-----", "MIIE{S}"]',
        f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMIIE{S}",
        f"https://app:{S * 10}@example.test",
        f"'password' => '{S}'",
        f"secret: {S} and more",
        f"aws_secret_access_key     = {S}",
        f"password=\t{S}",
        f"password=Tr0ub&{S}",
        f"SECRET_KEY_BASE={S}",
        f"{{'api_key': b'{S}'}}",
        f'password="{"x" * 3_000}{S}"',
        f"**Password:** {S}",
        f"**API key**: `{S}`",
        f"Authorization: {S}",
        f'("Authorization", "ApiKey {S}")',
        f"postgresql://app:ab/{S}@db/x",
        f"\x1b[32msk-{S}",
    ],
)
@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps({"note": f"line\n{text}"})])
def test_a_secret_is_masked_in_plain_text_and_inside_json(text, wrap):
    masked = mask_secrets(wrap(text))
    assert S not in masked
    assert "[masked]" in masked
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "The bearer of this letter. Bearer tokens expire. Use bearer authentication.",
        "risk-assessment-for-the-whole-year and task-management-for-beginners",
        "max_tokens=100000, total_tokens: 123456",
        "https://example.test:8080/a@b",
        "The file starts with -----BEGIN PRIVATE KEY----- and this text must stay.",
        "Authorization: required",
        "Set `API_KEY=` in your .env file, then restart the server.",
        "Under `password:` put the value from the vault, then run `make`.",
        "tokens.map(token => token.trim())",
        "**The secret:** practise daily",
        "http://[::1]:8000/users/@a file://C:/Users/a@corp/x.txt",
        "Reset your password by email.",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


def test_masking_keeps_what_is_around_the_secret():
    assert mask_secrets(f'{{"token": "{S}", "n": 1}}') == '{"token": "[masked]", "n": 1}'
    assert mask_secrets("AKIAABCDEFGHIJKLMNOP is it") == "[masked] is it"
    assert mask_secrets('É {"password": 12345678}') == 'É {"password": [masked]}'
    assert mask_secrets(f"?token={S}&b=2") == "?token=[masked]&b=2"


def test_all_of_a_record_is_masked():
    masked = mask_secrets(record(1, result=f"sk-{S}", answer=f"sk-{S}"), "anyone")
    assert masked == record(1, result="[masked]", answer="[masked]")


@pytest.mark.parametrize(
    "piece", ["eyJ", "://a:", "token=", 'token="', "bearer ", "-----BEGIN PRIVATE KEY-----"]
)
def test_a_megabyte_of_near_secrets_does_not_hide_a_real_one(piece):
    assert S not in mask_secrets(piece * (1_000_000 // len(piece)) + f"\nsk-{S}")
