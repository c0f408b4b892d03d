import asyncio
import json

import pytest
from chatlas import Chat, ToolRejectError, tool_web_search

from subagents import LeadAgent, Subagent

from ..support.model_server import Call, delegate, echo
from ..support.waiting import eventually


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(to: str, amount: int = 1) -> str:
        """Pays."""
        paid.append((to, amount))
        return "paid"

    return pay


@pytest.fixture
def team(client, model, pay):
    """A lead whose grandchild can pay."""
    model.script = {
        "Go": [delegate("manager", "Manage."), echo],
        "Manage.": [delegate("payer", "Pay."), echo],
        "Pay.": [Call("pay", {"to": "x", "amount": 500}), echo],
    }

    def make(own=(), **options):
        payer = Subagent("payer", "Pays.", tools=[pay], needs_approval=own)
        manager = Subagent("manager", "Manages.", subagents=[payer])
        return LeadAgent(client, subagents=[manager, payer], **options)

    return make


def decisions(record):
    return [entry.approval for entry in record.transcript if entry.kind == "tool_call"]


def test_a_grandchild_waits_for_the_approver_and_the_decision_is_on_record(team, paid):
    seen = []

    def approver(request):
        statuses = [record.outcome.status for record in lead.get_delegations()]
        seen.append((request.agent, request.tool, request.arguments, statuses, list(paid)))
        request.approve(by="the auditor")

    lead = team(["pay"], approver=approver)
    lead.chat("Go", echo="none")
    assert seen == [("payer", "pay", {"to": "x", "amount": 500}, ["running", "waiting"], [])]
    assert paid == [("x", 500)]
    (decision,) = decisions(lead.get_delegations()[1])
    assert (decision.status, decision.by) == ("approved", "the auditor")


def test_edited_arguments_are_checked_used_recorded_and_told_to_the_model(team, paid):
    async def approver(request):
        with pytest.raises(ValueError, match="amount"):
            request.approve({"to": "x", "amount": "lots"})
        assert request.approve({"to": "x", "amount": 5})
        assert not request.reject("Too late.")

    record = team(["pay"], approver=approver).delegate_sync("payer", "Pay.")
    assert paid == [("x", 5)]
    assert json.loads(record.transcript[1].arguments)["amount"] == 500
    assert json.loads(decisions(record)[0].arguments)["amount"] == 5
    assert 'changed the arguments to {"to": "x", "amount": 5}' in record.outcome.answer


def test_a_change_to_the_request_is_an_edit(team, paid):
    def approver(request):
        request.arguments["amount"] = 9
        return True

    record = team(["pay"], approver=approver).delegate_sync("payer", "Pay.")
    assert (paid, decisions(record)[0].status) == ([("x", 9)], "edited")


@pytest.mark.parametrize(
    ("approver", "by", "reason"),
    [
        (None, None, "Nobody was there to ask."),
        (lambda request: None, None, "Nobody was there to ask."),
        (lambda request: "yes", None, "Nobody was there to ask."),
        (lambda request: 1 / 0, None, "The approver raised ZeroDivisionError."),
        (lambda request: False, "code", None),
        (lambda request: request.reject("Too much.", by="me"), "me", "Too much."),
    ],
)
def test_anything_but_approval_is_no(team, paid, approver, by, reason):
    record = team(["pay"], approver=approver).delegate_sync("payer", "Pay.")
    (decision,) = decisions(record)
    assert (paid, decision.status, decision.by, decision.reason) == ([], "rejected", by, reason)
    assert "not approved" in record.outcome.answer
    assert (reason or "") in record.outcome.answer
    assert record.usage.tool_calls == 0


@pytest.mark.parametrize(
    ("rule", "arguments", "runs"),
    [
        (lambda call: call["amount"] > 100, {"to": "x", "amount": 50}, True),
        (lambda call: call["amount"] > 100, {"to": "x"}, True),
        (lambda call: call["amount"] == 500, {"to": "x", "amount": "500"}, False),
        (lambda call: call["misspelt"], {"to": "x"}, False),
        (lambda call: None, {"to": "x"}, False),
    ],
)
def test_a_rule_sees_what_the_tool_would_get_and_a_faulty_one_asks(
    team, model, paid, rule, arguments, runs
):
    model.script["Pay."] = [Call("pay", arguments), echo]
    team({"pay": rule}).delegate_sync("payer", "Pay.")
    assert bool(paid) is runs


@pytest.mark.parametrize("name", ["pay", "p*", "*"])
def test_a_child_cannot_lift_what_an_ancestor_requires(team, paid, name):
    lead = team({"pay": False}, needs_approval=[name])
    lead.chat("Go", echo="none")
    lead.delegate_sync("payer", "Pay.")
    assert paid == []
    assert [r.agent for r in lead.get_delegations()] == ["manager", "payer", "payer"]


def test_delegating_can_need_approval_and_the_leads_turns_keep_the_decision(team):
    lead = team(needs_approval=["delegate"], approver=lambda r: r.reject("No.", by="me"))
    lead.chat("Go", echo="none")
    assert lead.get_delegations() == []
    kept = lead.get_turns()[1].contents[0].extra["subagents_approval"]
    assert (kept["status"], kept["by"], kept["reason"]) == ("rejected", "me", "No.")


def test_a_subtask_is_held_to_the_leads_rules_and_callbacks(client, model, pay, paid):
    def guard(request):
        if request.arguments.get("to") == "y":
            raise ToolRejectError("Not y.")

    client.register_tool(pay)
    client.on_tool_request(guard)
    calls = [Call("pay", {"to": to}) for to in "xyz"]
    model.script = {"Go": [Call("subtask", {"task": "Pay."}), echo], "Pay.": [calls, echo]}
    rules = {"pay": lambda call: call["to"] == "x"}
    LeadAgent(client, subtasks=True, needs_approval=rules).chat("Go", echo="none")
    assert paid == [("z", 1)]


@pytest.mark.parametrize(("varies", "prompts"), [(False, 1), (True, 5)])
def test_a_model_that_insists_is_not_put_to_the_person_again(team, model, paid, varies, prompts):
    asked = []
    model.script["Pay."] = [lambda so_far: Call("pay", {"to": str(len(so_far) * varies)})]
    lead = team(["pay"], approver=lambda request: bool(asked.append(request)))
    record = lead.delegate_sync("payer", "Pay.")
    assert (paid, len(asked), record.outcome.status) == ([], prompts, "limit_reached")
    assert record.usage.requests == prompts + 3
    lead.delegate_sync("payer", "Pay.")
    assert len(asked) == 2 * prompts


def test_many_refusals_in_one_turn_still_let_the_agent_answer(team, model):
    model.script["Pay."] = [[Call("pay", {"to": str(n)}) for n in range(12)], "Could not."]
    assert team(["pay"]).delegate_sync("payer", "Pay.").outcome.answer == "Could not."


async def test_stop_refuses_and_a_late_approval_runs_nothing(team, paid):
    held, released = [], []

    async def approver(request):
        held.append(request)
        try:
            await asyncio.Event().wait()
        finally:
            released.append(request)

    lead = team(["pay"], approver=approver)
    stream = await lead.stream_async("Go")
    await eventually(lambda: held)
    await stream.aclose()
    assert not held[0].approve()
    await eventually(lambda: released)
    record = lead.get_delegations()[1]
    assert (record.outcome.status, decisions(record)[0].status, paid) == (
        "cancelled",
        "rejected",
        [],
    )


def test_nobody_is_asked_about_a_call_that_cannot_run(team, model):
    asked = []
    model.script["Pay."] = [Call("pay", {"amount": 1}), echo]
    record = team(["pay"], approver=asked.append).delegate_sync("payer", "Pay.")
    assert asked == []
    assert "Invalid arguments" in record.outcome.answer


async def slow_rule(call):
    return False


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (["pey"], "no such tool. The tools are: .*pay"),
        ("pay", "must be a list"),
        ([print], "names of tools"),
        ({"pay": "always"}, "must be a function"),
        ({"pay": lambda to, amount: True}, "function of 1"),
        ({"pay": slow_rule}, "cannot be async"),
    ],
)
def test_a_mistake_in_the_rules_raises_early(team, rules, message):
    for make in (lambda: team(rules), lambda: team(needs_approval=rules).chat("Go")):
        with pytest.raises((TypeError, ValueError), match=message):
            make()


def test_one_refusal_answers_the_same_calls_of_a_turn(team, model):
    asked = []
    model.script["Pay."] = [[Call("pay", {"to": "x"})] * 9, "Could not."]
    team(["pay"], approver=lambda request: bool(asked.append(request))).delegate_sync(
        "payer", "Pay."
    )
    assert len(asked) == 1


async def test_a_tool_registered_later_is_gated_in_chatlas_own_loop_too(client, model, pay, paid):
    model.script["Pay."] = [Call("pay", {"to": "x"}), echo]
    lead = LeadAgent(client, needs_approval=["pay"])
    lead.register_tool(pay)
    assert "not approved" in (await lead.chat_async("Pay.", echo="none")).content
    with pytest.warns(Warning, match="rejected"):
        (result,) = [
            chunk async for chunk in await Chat.stream_async(lead, "Pay.") if chunk.strip()
        ]
    assert ("Nobody was there" in result, paid) == (True, [])


def test_a_tool_that_the_provider_runs_cannot_be_gated():
    with pytest.raises(ValueError, match="runs web_search itself"):
        Subagent("a", "Searches.", tools=[tool_web_search()], needs_approval=["*"])
