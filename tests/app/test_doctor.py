import pytest

from subagents.app._doctor import TRIAL

from ..support.model_server import Call, Status, delegate, echo
from ..support.stores import query

DELEGATES = [delegate("calculator", "Sum."), echo]
CALLS = [Call("calculate", {"expression": "4817 * 2963"}), echo]


def levels(output, topic):
    return [line.split()[0] for line in output.splitlines() if line.split()[1] == topic]


def test_a_sound_set_up_passes_and_leaves_nothing_behind(cli, model, either_url):
    model.script = {TRIAL: DELEGATES, "Sum.": CALLS}
    output = cli("doctor", "--store", either_url, env=model.env() | {"POSIT_PRODUCT": "CONNECT"})
    assert {line.split()[0] for line in output.splitlines()} == {"ok"}
    assert (len(model.requests), "p%40ss" in output) == (4, False)
    assert "Min processes" in output
    assert query(either_url, "SELECT * FROM subagents_conversations") == []


@pytest.mark.parametrize(
    ("lead", "worker", "cause"),
    [
        ("It is large.", CALLS, "did not delegate"),
        (DELEGATES, "It is large.", "no good call"),
        (DELEGATES, [Status(400, "No tools here.")], "No tools here."),
        ([Status(401, "Wrong key.")], CALLS, "Wrong key."),
    ],
)
def test_a_model_that_cannot_call_tools_fails(cli, model, lead, worker, cause):
    model.script = {TRIAL: lead, "Sum.": worker}
    output = cli("doctor", env=model.env(), code=1)
    assert (levels(output, "model"), cause in output) == (["failed"], True)


def test_one_failure_hides_no_other_finding(cli):
    env = {"SUBAGENTS_TRUST_PROXY": "1", "SUBAGENTS_OWNER": "me"}
    output = cli("doctor", "--store", "chats.db", env=env, code=1)
    assert levels(output, "store") == ["failed"]
    assert levels(output, "identity") == ["ok", "warning", "warning"]
    assert levels(output, "model") == ["ok", "warning"]


def test_agent_files_are_checked(cli, tmp_path):
    (tmp_path / "good.md").write_text("---\nname: good\ndescription: A.\ntools: Bash\n---")
    (tmp_path / "bad.md").write_text("---\nname: bad\nlimits: {timeout: soon}\n---")
    output = cli("doctor", "--agents-dir", tmp_path, code=1)
    assert levels(output, "agents") == ["ok", "failed", "warning"]
    assert "bad.md, line 3: timeout" in output
    assert "There is no folder" in cli("doctor", "--agents-dir", tmp_path / "typo", code=1)


def test_restrictions_and_unused_keys_are_named_and_fail_nothing(cli, tmp_path):
    (tmp_path / "a.md").write_text("---\ndescription: A.\nhooks: {Stop: x}\ncolor: red\n---")
    (tmp_path / "b.md").write_text("---\ndescription: B.\ndisable: true\n---")
    output = cli("doctor", "--agents-dir", tmp_path)
    for text in ("hooks are not run", "b.md, line 3: It is switched off", "no effect here: color"):
        assert text in output


@pytest.mark.parametrize(
    ("env", "level", "words"),
    [
        ({}, "ok", "No price is known for OpenAI/test-model"),
        ({"SUBAGENTS_DAILY_COST": "1"}, "warning", "does not hold for OpenAI/test-model"),
        ({"SUBAGENTS_PRICES": "{test-model: {input: 0, output: 0}}"}, "ok", "cost limits hold"),
    ],
)
def test_a_model_with_no_price_is_named(cli, model, env, level, words):
    model.script = {TRIAL: DELEGATES, "Sum.": CALLS}
    output = cli("doctor", env=model.env() | env)
    assert (levels(output, "prices"), words in output) == ([level], True)
