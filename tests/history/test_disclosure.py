import asyncio

import pytest

from subagents import DelegationDisclosure, DisclosureError, mask_secrets
from subagents.history._history import tab_of

from ..support.records import OPEN, Visit, saved_with


def raises(*_):
    raise RuntimeError("the-detail")


@pytest.mark.parametrize(
    "authorize", [None, lambda r, s: 1, lambda r, s: "yes", lambda r, s: None, raises]
)
def test_only_true_allows(authorize):
    values, redacted = saved_with(1), []
    policy = DelegationDisclosure(authorize, lambda record, requester: redacted.append(record))
    visit = Visit(values, policy=policy)
    visit.delegate(2)
    with pytest.raises(DisclosureError):
        visit.saved.restored()
    assert visit.counts() == (None, None, None, None)
    assert "may not see" in visit.saved.status().problem
    assert (visit.save(), redacted) == (values, [])


def test_with_no_policy_nothing_is_saved():
    assert saved_with(1, policy=None) == {}


def test_saved_and_live_records_are_asked_for_separately():
    asked = []

    def authorize(requester, scope):
        asked.append((requester, dict(scope)))
        return scope.pop("chat_conversation_id", None) is not None

    values = saved_with(1)
    visit = Visit(values, policy=DelegationDisclosure(authorize))
    visit.delegate(2)
    assert visit.save() == values
    assert asked == [("a", {"owner": "a", "chat_conversation_id": "c1"}), ("a", {"owner": "a"})]
    assert (visit.tasks(), visit.counts()) == ([1], (1, 0, 0, 0))
    reader = tab_of(visit.saved).reader()
    assert [reader.pick(key).read().records[0].task for key in reader.ids] == ["task 1"]


def test_access_is_checked_at_every_read_and_a_refused_save_is_made_up_later():
    visit = Visit(saved_with(1), policy=DelegationDisclosure(lambda user, s: user == s["owner"]))
    assert visit.tasks() == [1]
    visit.user = "b"
    visit.delegate(2)
    visit.save()
    with pytest.raises(DisclosureError):
        visit.saved.restored()
    visit.user = "a"
    assert visit.tasks() == [1]
    visit.save()
    assert visit.tasks() == [1, 2]


@pytest.mark.parametrize(
    "redact",
    [
        raises,
        lambda record, _: record.model_dump(),
        lambda record, _: None,
        lambda record, _: record.model_copy(update={"outcome": "gone"}),
        lambda record, _: record.model_copy(update={"delegation_id": "other"}),
    ],
)
def test_a_faulty_redactor_lets_nothing_through(redact, caplog):
    values = saved_with(1)
    visit = Visit(values, policy=DelegationDisclosure(OPEN.authorize, redact))
    assert visit.saved.restored() == []
    assert "not shown: redact" in visit.saved.status().problem
    visit.delegate(2)
    assert visit.save() == values
    assert "not saved: redact" in visit.saved.status().problem
    assert "the-detail" not in visit.saved.status().problem + caplog.text


def test_a_viewer_who_sees_less_erases_nothing():
    hide = DelegationDisclosure(
        OPEN.authorize, lambda record, _: record.model_copy(update={"transcript": None})
    )
    visit = Visit(saved_with(1), policy=hide)
    assert visit.saved.restored()[0].retention.model_dump() == {
        "transcript": "omitted",
        "reason": "redacted",
    }
    visit.delegate(2)
    assert [bool(r.transcript) for r in Visit(visit.save()).saved.restored()] == [True, False]


def test_saves_can_have_a_policy_of_their_own():
    saving = DelegationDisclosure(OPEN.authorize, mask_secrets)
    values = saved_with(1, value="password=hunter2!", policy=None, save_disclosure=saving)
    assert Visit(values).saved.restored()[0].transcript[1].result == "password=[masked]"


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"authorize": True}, "function of 2 arguments"),
        ({"authorize": lambda requester: True}, "function of 2 arguments"),
        ({"redact": asyncio.sleep}, "cannot be async"),
        ({"max_bytes": 10}, "at least 1024"),
    ],
)
def test_a_wrong_policy_fails_at_once(wrong, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DelegationDisclosure(**wrong)


def test_a_record_that_the_redactor_fails_on_is_counted_until_a_save_gets_it():
    broken = {"task 1"}
    policy = DelegationDisclosure(OPEN.authorize, lambda r, _: raises() if r.task in broken else r)
    visit = Visit(policy=policy)
    visit.delegate(1, 2)
    visit.save()
    visit.delegate(3)
    assert Visit(visit.save()).counts() == (2, 0, 0, 1)
    broken.clear()
    later = Visit(visit.save())
    assert (later.tasks(), later.counts()) == ([1, 2, 3], (3, 0, 0, 0))
