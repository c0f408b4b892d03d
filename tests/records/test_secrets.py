import json

import pytest

from benchmarks.masking import harm_to, missed_in, standard_library
from subagents import mask_secrets
from subagents.records._masking._mask import mask_certain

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
        "def f(cookie, token=None, session=None): pass",
        "def f(cookie: str=None, token=None): pass",
        "set_cookie(cookie, session=session, secure=True)",
        "docker run -d --name mongodb -p 27017:27017 mongo:7",
        "docker run --name mysql -p3306:3306 mysql",
        "cd login && mkdir -p src/components",
        "find /var/lib/mysql -print",
        "wget https://x.test/a.zip -P /tmp/downloads",
        "url <- paste0('postgres://app:',Sys.getenv('PW'),'@db')",
        "url = 'postgresql://app:'+password+'@db/sales'",
        "1,https://acme.test,2025-03-01T10:00:00,bob@acme.test",
        "{'site':'http://example.test:8080','email':'bob@example.test'}",
        "Set `API_KEY=` in your .env file, then restart the server.",
        "Under `password:` put the value from the vault, then run `make`.",
        "tokens.map(token => token.trim())",
        "**The secret:** practise daily",
        "http://[::1]:8000/users/@a file://C:/Users/a@corp/x.txt",
        "Reset your password by email.",
        'token = os.getenv("TOKEN")',
        "api_key: Optional[str] = None",
        "login(password=password)",
        "login(user=name, password=entered)",
        "login(\n    password=entered\n)",
        "form.check(password=password2)",
        "def getpass(prompt='Password: ', stream=None):",
        "password: the one to use",
        "password: SecretStr\ntoken: string;\nsecret: bytes",
        "password = getpass()\nself.password = config.db_password",
        "credentials = base64.b64encode(pair)",
        "private_key: Ed25519PrivateKey | None",
        'url = "https://x.test/?password=" + quote(password) + "&a=1"',
        'PASSWORD_VARIABLE = "DB_PASSWORD"',
        'api_key="YOUR_API_KEY", password="<password>", secret="${SECRET}", token="{{ t }}"',
        "DB_PASSWORD=$DB_PASSWORD\nAPI_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "postgresql://user:password@host f'redis://:{password}@db'",
        'headers = {"Authorization": f"Bearer {token}"}',
        "PWD=/home/app\nPASSWORD_FILE=/run/secrets/db1",
        "usage: tool --password PASSWORD. The --password option is needed.",
        "mkdir -p build2024 && docker run -u 1000:1000 -p 8080:80 image",
        "You can pass `spec=True`. The password is required.",
        "from sk_learn_model_selection_helpers import hf_hub_download_with_retry",
        'START, END = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"',
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


LIKELY = [
    'config["password"] = "V"',
    'os.environ["API_KEY"] = "V"',
    'password: str = "V"',
    "<password>V</password>",
    "PASSWORD_PROD=V",
    "DB_PASS=V",
    "- name: DB_PASSWORD\n  value: V\n- name: PORT\n  value: 5432",
    "host=db password=V user=app",
    "db:\n  password: V\n  port: 1",
    "[db]\npassword = V\n",
]
CERTAIN = [
    "curl -u admin:V https://x.test",
    "psql --password V",
    "mysql -u root -pV shop",
    "Cookie: theme=dark; session=V",
    "https://x.test/a?password=V&b=1",
]
CERTAIN_IF_RANDOM = [
    "https://V@host/repo.git",
    "https://hooks.slack.com/services/T01/B02/V",
    "https://discord.com/api/webhooks/123456789012345678/V",
    "curl -H 'X-Api-Key: V'",
]


@pytest.mark.parametrize("value", [S, "hunter2!", "swordfish"])
@pytest.mark.parametrize("form", [*LIKELY, *CERTAIN])
def test_the_value_is_masked_and_only_that(form, value):
    text, masked = form.replace("V", value), form.replace("V", "[masked]")
    assert mask_secrets(text) == masked
    assert mask_secrets(json.dumps([text])) == json.dumps([masked])
    assert mask_certain(text) == (masked if form in CERTAIN else text)


@pytest.mark.parametrize("form", CERTAIN_IF_RANDOM)
def test_a_token_in_a_url_or_a_header_is_certain(form):
    assert mask_certain(form.replace("V", S)) == form.replace("V", "[masked]")


def test_a_bots_url_and_a_value_with_a_comma():
    url = "https://api.telegram.org/bot{}/getMe"
    assert mask_certain(url.format(f"1234567890:AA{S[:33]}")) == url.format("[masked]")
    assert mask_secrets("password=ab12cd,tail and more") == "password=[masked] and more"


def test_a_secret_of_the_process_needs_no_shape(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "correcthorsebattery")
    monkeypatch.setenv("SUBAGENTS_STORE", "postgresql://app:p%40ss%2Fword@db/chats")
    monkeypatch.setenv(
        "CHATLAS_CHAT_ARGS", '{"api_key": "plain-old-thing-1", "model": "large-2025"}'
    )
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("SSH_AUTH_SOCK", "/tmp/agent.1234")
    text = "correcthorsebattery p@ss/word p%40ss%2Fword plain-old-thing-1"
    harmless = "postgres large-2025 /tmp/agent.1234"
    assert mask_certain(f"{text} {harmless}") == "[masked] " * 4 + harmless


def test_the_standard_library_is_all_but_untouched():
    masks, broken, characters = harm_to(standard_library())
    assert (masks <= 10, broken, characters > 10**7) == (True, 0, True)


@pytest.mark.parametrize("name", ["earlier", "later"])
def test_nine_in_ten_labelled_secrets_are_found(name):
    missed = missed_in(name)
    assert sum(missed) <= len(missed) / 10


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
