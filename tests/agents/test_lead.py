import copy
import subprocess
import sys
import threading

import pytest
from chatlas import AssistantTurn, Chat, ContentToolRequest, ToolRejectError, UserTurn
from pydantic import BaseModel

from subagents import LeadAgent, Subagent
from subagents.agents._lead import dispatcher_of
from subagents.runtime._marks import Branch, new_anchor
from subagents.testing import ScriptedChat, call, delegate

from ..support.model_server import Call, Status, echo

worker = Subagent("worker", "Works.")


def scripted():
    script = {"Go": [["On it.", delegate("worker", "Task.")], "Done."], "Task.": "Did."}
    return LeadAgent(ScriptedChat(script), subagents=[worker])


def test_a_script_needs_no_shiny_and_no_event_loop(tmp_path):
    program = """
import sys
from subagents import LeadAgent, Subagent
from subagents.testing import ScriptedChat, delegate
model = ScriptedChat({"Go": [delegate("a", "Task."), "Done."], "Task.": "Did."})
lead = LeadAgent(model, subagents=[Subagent("a", "Works.")])
lead.chat("Go")
print(lead.delegate_sync("a", "Task.").outcome.answer, "shiny" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Done.\nDid. False\n", "")


def test_streams_give_text_or_everything():
    assert "".join(scripted().stream("Go")) == "On it.\n\nDone."
    kinds = [type(chunk).__name__ for chunk in scripted().stream("Go", content="all")]
    assert kinds == ["str", "ContentToolRequest", "ContentToolResult", "str"]


def test_closing_a_stream_ends_its_reply(client, model):
    model.script["Go"] = [["Half", model.gate()]]
    lead = LeadAgent(client)
    stream = lead.stream("Go")
    assert next(stream) == "Half"
    stream.close()
    assert lead.get_last_turn().text == "Half\n\n*(This reply was stopped.)*"


def test_the_clients_tools_and_their_callbacks_carry_over(client, model):
    ran, results = [], []

    def erase(what: str) -> str:
        """Erases."""
        ran.append(what)
        return "erased\ud800"

    def guard(request):
        if request.arguments == {"what": "all"}:
            raise ToolRejectError("Not all.")

    client.register_tool(erase)
    client.on_tool_request(guard)
    lead = LeadAgent(client, subagents=[worker])
    lead.on_tool_result(results.append)
    model.script["Go"] = [[Call("erase", {"what": "all"}), Call("erase", {"what": "one"})], echo]
    reply = lead.chat("Go", echo="none").content
    assert (isinstance(lead, Chat), lead.provider) == (True, client.provider)
    assert ("Not all." in reply, reply.endswith("erased\ufffd")) == (True, True)
    assert (ran, len(results)) == (["one"], 2)
    assert sum(sum(turn.tokens) for turn in lead.get_turns() if turn.role == "assistant") == 40


def test_the_leads_own_failure_raises_and_the_next_message_works(client, model):
    model.script = {"One": [Status(500)], "Two": "Fine."}
    lead = LeadAgent(client)
    with pytest.raises(Exception, match="The server refused"):
        lead.chat("One", echo="none")
    assert lead.chat("Two", echo="none").content == "Fine."


def test_turns_that_end_in_an_unanswered_call_can_go_on(client, model):
    model.script["*"] = "Fine."
    lead = LeadAgent(client)
    request = ContentToolRequest(id="a", name="erase", arguments={})
    lead.set_turns([UserTurn("One"), AssistantTurn([]), UserTurn("Two"), AssistantTurn([request])])
    assert lead.chat("Three", echo="none").content == "Fine."


def test_structured_output_works_as_on_any_chat(client, model):
    class Answer(BaseModel):
        n: int

    model.script["Go"] = '{"n": 3}'
    assert LeadAgent(client, subagents=[worker]).chat_structured("Go", data_model=Answer).n == 3


def test_a_copy_shares_no_work_and_clones_no_tools_owner():
    class Database:
        def __init__(self):
            self.lock = threading.Lock()

        def query(self) -> str:
            """Queries."""

    client = ScriptedChat({"Go": [delegate("db", "Task."), "Done."], "Task.": "Did."})
    client.register_tool(Database().query)
    lead = LeadAgent(client, subagents=[Subagent("db", "Queries.", tools=[Database().query])])
    lead.chat("Go", echo="none")
    other = copy.deepcopy(lead)
    assert other.get_delegations() == []
    other.set_turns([])
    other.set_tools([])
    assert (len(lead.get_delegations()), len(lead.get_turns()), len(lead.get_tools())) == (1, 4, 2)


def test_an_edit_with_the_same_words_is_still_another_branch():
    lead = scripted()
    lead.conversation_id = "c1"
    lead.chat("Go", echo="none")
    old_turns = list(lead.get_turns())
    lead.set_turns([])
    lead.conversation_id = "c1"
    lead.chat("Go", echo="none")
    old, new = (record.anchor for record in lead.get_delegations())
    assert (old in dispatcher_of(lead).branch(), new in dispatcher_of(lead).branch()) == (
        False,
        True,
    )
    lead.set_turns(old_turns)
    assert (old in dispatcher_of(lead).branch(), new in dispatcher_of(lead).branch()) == (
        True,
        False,
    )


def test_a_reply_that_left_only_its_question_still_shows_its_work():
    asked = [UserTurn("Go")]
    killed = new_anchor(asked)
    assert killed in Branch(asked, running=None)
    assert killed in Branch([*asked, UserTurn("Next"), AssistantTurn("Fine.")], running=None)
    assert killed not in Branch(asked, running=new_anchor(asked))
    assert killed not in Branch([UserTurn("Other")], running=None)
    assert None in Branch([], running=None)


def read_result():
    pass


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: LeadAgent("openai"), "must be a chatlas Chat"),
        (lambda: LeadAgent(ScriptedChat({}), subagents=worker), "must be a list"),
        (lambda: LeadAgent(ScriptedChat({}), subagents=["worker"]), "must be an agent"),
        (lambda: LeadAgent(ScriptedChat({}), subagents=[worker] * 2), "Two subagents"),
        (lambda: LeadAgent(ScriptedChat({}), delegation_scope={"a": object()}), "JSON values"),
        (lambda: LeadAgent(ScriptedChat({}), delegation_disclosure=True), "DelegationDisclosure"),
        (lambda: ScriptedChat({"a": [ValueError]}), "A turn must be"),
        (lambda: Subagent("", "Works."), "one line"),
        (lambda: Subagent("a", None), "must be text"),
        (lambda: Subagent("a", "Works.", tools=[read_result]), "reserved"),
        (lambda: Subagent("a", "Works.", tools=[lambda: 1]), "named function"),
        (lambda: Subagent("a", "Works.", model="nope/x"), "not a known chatlas provider"),
        (lambda: scripted().delegate_sync("nobody", "Task."), "The agents are: worker"),
        (lambda: scripted().delegate_sync("worker", " "), "must be text"),
    ],
)
def test_misuse_raises_early(misuse, message):
    with pytest.raises((TypeError, ValueError), match=message):
        misuse()


def test_a_scripted_model_can_fail_compute_and_say_what_it_lacks():
    def double(n: int) -> int:
        """Doubles."""
        return 2 * n

    model = ScriptedChat({"a": [call("double", n=4), lambda r: r[0]], "b": OSError("down")})
    lead = LeadAgent(model, subagents=[Subagent("worker", "Works.", tools=[double])])
    a, b, c = (lead.delegate_sync("worker", task).outcome for task in "abc")
    assert (a.answer, b.error) == ("8", "OSError: down")
    assert "no turn 1 for 'c'" in c.error
    assert [request.question for request in model.requests] == ["a", "a", "b", "c"]


def test_closing_a_stream_that_was_never_read_ends_its_reply(client, model):
    model.script["Go"] = [[model.gate()]]
    lead = LeadAgent(client)
    lead.stream("Go").close()
    assert lead.get_last_turn().text == "*(This reply was stopped.)*"


def test_changing_one_leads_model_changes_no_other(client):
    lead, other = LeadAgent(client), LeadAgent(client)
    lead.model = "another"
    assert (lead.model, other.model, client.model) == ("another", "test-model", "test-model")
