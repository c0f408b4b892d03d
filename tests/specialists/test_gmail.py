import json
import re

import pytest

from subagents import Memory, run_agent
from subagents._stores import tables_of
from subagents.specialists import gmail
from subagents.specialists._gmail import _mailbox
from subagents.specialists._gmail._mime import read_mail
from subagents.storage import write_sign_in

from ..support.gmail import message, part
from ..support.model_server import Call, echo


@pytest.fixture
def sign_in(services, store, monkeypatch):
    monkeypatch.setattr(_mailbox, "RETRY_SECONDS", 0)

    def add(owner, *messages):
        credentials = services.google.account(*messages)
        write_sign_in(tables_of(store).database, owner, "gmail", credentials)

    add("user:a", *(message(n, f"Order {n}", unread=n < 2) for n in range(12)))
    return add


@pytest.fixture
def ask(sign_in, store):
    def as_owner(task="Check my email", owner="user:a", **options):
        return run_agent(gmail, task, memory=Memory(store, owner), timeout=60, **options)

    return as_owner


def test_each_owner_reads_only_their_own_mailbox(ask, sign_in, services):
    sign_in("user:b", message(1, "Only for b"))
    sign_in("user:empty")
    assert ask("Summarize my unread emails").outcome.answer.splitlines() == [
        "2 emails, 2 unread:",
        *(
            f"- Unread: Order {n}, from Shop <shop@example.com>, 2 Mar 2026 09:40. "
            f"It's on its way (id {n:016x})"
            for n in range(2)
        ),
    ]
    assert re.findall("Only for b|Order", ask(owner="user:b").outcome.answer) == ["Only for b"]
    assert ask(owner="user:empty").outcome.answer == "No email matches in:inbox."
    seen = len(services.requests)
    for record in (ask(owner="browser:a"), ask(owner="a"), run_agent(gmail, "Check my email")):
        assert "subagents gmail-login" in record.outcome.error
    assert len(services.requests) == seen


def test_a_page_that_a_model_makes_up_is_not_taken_for_an_empty_inbox(ask, model, client):
    model.script["Read."] = [[Call("list_email", {"page": page}) for page in ("1", "77")], echo]
    first, made_up = ask("Read.", model=client).transcript[1:3]
    assert "Order 0," in first.result
    assert "no such page" in made_up.error


def test_a_model_pages_and_reads_and_no_token_is_recorded(ask, model, client, services):
    model.script["Read."] = [
        Call("list_email", {}),
        Call("list_email", {"page": "10"}),
        [Call("read_email", {"id": key}) for key in (f"{11:016x}", "ff", "../profile")],
        echo,
    ]
    record = ask("Read.", model=client)
    first, rest, whole, missing, odd = record.transcript[1:6]
    assert re.findall(r"Order (\d+)", first.result + rest.result) == list(map(str, range(12)))
    assert ("(page 10)" in first.result, "page" in rest.result) == (True, False)
    assert whole.result.endswith("Subject: Order 11\n\nThe text of Order 11.")
    assert ("no message" in missing.error, "not an id" in odd.error) == (True, True)
    everything = record.model_dump_json() + json.dumps(model.requests)
    assert not any(secret in everything for secret in ("ya29", "1//", "client-secret"))


RATE_LIMIT = 403, {"error": {"errors": [{"reason": "userRateLimitExceeded"}]}}


@pytest.mark.parametrize(
    ("faults", "refreshes", "error"),
    [
        ([(401, {})], 2, None),
        ([(429, {}), RATE_LIMIT, (503, "")], 1, None),
        ([(401, {})] * 2, 2, "gmail-login"),
        ([(500, "")] * 4, 1, "HTTP 500"),
        ([(403, {"error": {"errors": [{"reason": "accessNotConfigured"}]}})], 1, "Enable the"),
    ],
)
def test_it_refreshes_once_and_backs_off_where_that_helps(ask, services, faults, refreshes, error):
    services.faults["gmail"] = list(faults)
    outcome = ask().outcome
    assert error in outcome.error if error else outcome.answer.startswith("10 emails")
    assert len(services.asked("oauth")) == refreshes


def test_a_withdrawn_sign_in_says_what_to_do(ask, services):
    services.google.mailboxes.clear()
    assert "under Settings, or run `subagents gmail-login` again" in ask().outcome.error


HTML = "<title>T</title><style>p{}</style><p>Tea &amp;\n<b>cake</b></p><td>1</td><td>2<br>a &lt; b"


@pytest.mark.parametrize(
    ("payload", "body"),
    [
        (part("text/plain", "Café ~~~?\r\nDéjà", "iso-8859-1"), "Café ~~~?\nDéjà"),
        (part("text/plain", "日本語", "iso-2022-jp"), "日本語"),
        (part("text/html", HTML), "Tea & cake\n1 2\na < b"),
        (part("text/html", "<div>" * 50_000 + "deep"), "deep"),
        (
            {
                "mimeType": "multipart/mixed",
                "parts": [
                    {
                        "mimeType": "multipart/alternative",
                        "parts": [part("text/html", "<p>rich"), part("text/plain", "plain")],
                    },
                    part("text/plain", "attached", filename="a.txt"),
                ],
            },
            "plain",
        ),
    ],
    ids=["latin-1", "jis", "html", "deep html", "nested"],
)
def test_mime(payload, body):
    mail = read_mail(message(1, "=?UTF-8?B?w6l0w6k=?= sale\r\nX: y", payload))
    assert (mail.subject, mail.body) == ("été sale X: y", body)
    assert mail.attachments == ["a.txt"] * (body == "plain")
