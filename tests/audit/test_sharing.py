"""A link shows what its owner chose, as it stood, and never more than the policy allows."""

from datetime import UTC, datetime, timedelta

import pytest
from chatlas import UserTurn

from subagents import DelegationDisclosure, SubagentsError
from subagents.app._viewer import VIEWING, Viewer
from subagents.audit import (
    Visitor,
    _sharing,
    links_to,
    make_link,
    owner_scope,
    revoke_link,
    shared_report,
)
from subagents.conversations import Place, Rating, rate
from subagents.history._shinychat import stored_turn
from subagents.reports import FORMATS

from ..support.filed import auditor, conversation_of, file, place_of, worked
from ..support.stores import query

WORDS = ("the-question", "the-answer", "the-step", "elsewhere", "later")


def visitor(name, sees="full"):
    return Visitor(name, VIEWING, Viewer(name, sees), owner_scope)


async def link(store, **terms):
    usual = {"shows": "full", "audience": "anyone", "names": [], "days": None}
    return await make_link(
        Place(store, place_of("user:a")), "c1", visitor("user:a"), **usual | terms
    )


async def seen(store, token, by):
    """None if it is refused."""
    try:
        report = await shared_report(store, token, by)
    except SubagentsError as refusal:
        assert str(refusal) == _sharing.NO_SUCH_LINK  # noqa: PT017
        return None
    text = "".join(known.write(report) for known in FORMATS.values())
    return [word for word in WORDS if word in text]


@pytest.fixture
def records():
    return [worked("the-step", answer="the-answer"), worked("elsewhere", anchor="edited-away")]


async def test_how_much_it_shows(store, records):
    await file(store, "user:a", *records, asked="the-question")
    links = {shows: await link(store, shows=shows) for shows in ("none", "outcomes", "full")}
    later = conversation_of("user:a", [*records, worked("later")], asked="the-question")
    later.append_linear([stored_turn(UserTurn("later"))])
    later.title = "later"
    await store.put(place_of("user:a"), later)
    await rate(Place(store, place_of("user:a")), "c1", "n_0001", Rating("up", "later"), "lead", "")

    for allowed, sees in enumerate(("none", "outcomes", "full"), 1):
        for chosen, token in enumerate(links.values(), 1):
            expected = list(WORDS[: min(allowed, chosen)])
            assert await seen(store, token, visitor("user:b", sees)) == expected
    only_owners = DelegationDisclosure(lambda user, scope: user == scope["owner"])
    stranger = Visitor("user:b", only_owners, "user:b", owner_scope)
    assert await seen(store, links["full"], stranger) == ["the-question"]
    looks = await auditor(store).access_log("user:a")
    assert [(look.who, look.action) for look in looks] == [("user:b", "opened a link")] * 10


async def test_whom_it_is_for(store, store_url, records):
    await file(store, "user:a", *records)
    people = ("user:a", "user:b", "user:c", "browser:b", "user:user:b")
    let_in = {}
    for audience in ("anyone", "signed_in", "named"):
        token = await link(store, audience=audience, names=["b", "browser:b"])
        let_in[audience] = [name for name in people if await seen(store, token, visitor(name))]
        assert token not in str(query(store_url, "SELECT * FROM subagents_shares"))
    assert let_in == {
        "anyone": list(people),
        "signed_in": ["user:a", "user:b", "user:c", "user:user:b"],
        "named": ["user:a", "user:b"],
    }


async def test_it_ends_when_revoked_expired_or_deleted(store, records, monkeypatch):
    await file(store, "user:a", *records)
    await file(store, "user:b", *records)
    mine, reader = Place(store, place_of("user:a")), visitor("user:b")
    revoked, expiring, lasting = await link(store), await link(store, days=1), await link(store)
    first, *_ = await links_to(mine, "c1")
    await revoke_link(Place(store, place_of("user:b")), "c1", first)
    assert await seen(store, revoked, reader)
    await revoke_link(mine, "c1", first)

    class Tomorrow(datetime):
        @staticmethod
        def now(zone):
            return datetime.now(UTC) + timedelta(days=1)

    assert await seen(store, expiring, reader)
    monkeypatch.setattr(_sharing, "datetime", Tomorrow)
    for token in (revoked, expiring, first, "", "\x00\ud800"):
        assert await seen(store, token, reader) is None
    assert await seen(store, lasting, reader)
    await store.delete(place_of("user:a"), "c1")
    await file(store, "user:a", *records)
    assert await seen(store, lasting, reader) is None
