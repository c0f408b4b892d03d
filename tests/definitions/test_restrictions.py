"""What the files of Claude Code, OpenCode and Copilot forbid."""

import pytest

from subagents import LeadAgent, Limits, Subagent, load_skills, load_subagents
from subagents.definitions._load import passed_over_in

from ..support.model_server import Call, delegate, echo


def bash(command: str = "") -> str:
    """Runs a command."""
    return "ran"


def read() -> str:
    """Reads."""
    return "ran"


def write() -> str:
    """Writes."""
    return "ran"


@pytest.fixture
def agent(tmp_path):
    """The agent that these lines define, with the three tools, and its problems."""

    def load(lines, **options):
        (tmp_path / "x.md").write_text(f"---\ndescription: Helps.\n{lines}\n---\nWork.")
        others = [Subagent(name, "Other.") for name in ("a", "b")]
        found = load_subagents(tmp_path, tools=[bash, read, write], subagents=others, **options)
        return next(iter(found.subagents), None), " ".join(map(str, found.problems))

    return load


def access(agent, client, model):
    """The tools that its model is offered, with a ? after each that is held for a person."""
    names = [tool.name for tool in agent.tools]
    model.script["Go."] = [[Call(name, {}) for name in names], "Done."] if names else "Done."
    record = LeadAgent(client, subagents=[agent]).delegate_sync("x", "Go.")
    calls = record.transcript[1:-1]
    return " ".join(call.name + "?" * (call.result is None) for call in calls)


RULE = "\n  - action: {}\n    resource: '{}'\n    effect: {}"


@pytest.mark.parametrize(
    ("lines", "expected", "said"),
    [
        ("permission:\n  bash: deny", "read write", ""),
        ("permission:\n  bash: ask", "bash? read write", ""),
        ("permission: {Bash: Deny, webfetch: deny}", "read write", ""),
        (" permission:\n   bash: deny", "read write", ""),
        ("permission:\n  edit: deny", "bash read", ""),
        ("tools:\n  edit: false", "bash read", ""),
        ("tools:\n  '*': false\n  read: true", "read", ""),
        ("permission: {write: deny, edit: allow}", "bash read", ""),
        ("permission:\n  tools:\n    bash: deny", "read write", ""),
        ("permission:\n  Bash(rm *): deny", "read write", "bash was dropped"),
        ("mode: read-only", "bash? read? write?", "The mode read-only cannot"),
        ("mode: fast", "bash read write", "was ignored"),
        ("permission: ask", "bash? read? write?", ""),
        ("permission:\n  '*': deny\n  read: allow", "read", ""),
        ("permission:\n  read: allow\n  '*': deny", "", ""),
        ("tools: read\npermission:\n  bash: allow", "read", ""),
        (
            "permission:\n  bash:\n    '*': ask\n    git log*: allow",
            "bash? read write",
            "always asks",
        ),
        ("permission:\n  bash:\n    rm *: deny", "read write", "bash was dropped"),
        ("permission:\n  external_directory: deny", "bash read write", "Not enforced"),
        ("permission:\n  bash: never", "", "allow, ask or deny"),
        ("permission:\n  *: deny", "", "not valid YAML"),
        ("permissions: [read]", "", "allow, ask or deny"),
        ("permissions:" + RULE.format("shell", "*", "deny"), "read write", ""),
        ("permissions:" + RULE.format("read", "*.env", "ask"), "bash read? write", "always asks"),
        ("permissionMode: plan", "bash? read? write?", "line 3: The mode plan"),
        ("permissionMode: dontAsk", "bash? read? write?", "dontAsk"),
        ("permissionMode: acceptEdits", "bash read write", ""),
        ("readonly: true", "bash? read? write?", "only read"),
        ("hooks:\n  PreToolUse:\n    - matcher: Bash", "bash? read? write?", "are not run"),
        ("hooks:\n  Stop: [{unread", "bash read write", "are not run"),
        ("isolation: worktree", "bash read write", "cannot be enforced"),
    ],
)
def test_a_restriction_on_tools_is_enforced_or_named(agent, client, model, lines, expected, said):
    loaded, problems = agent(lines)
    assert access(loaded, client, model) == expected
    assert said in problems
    assert bool(problems) == bool(said)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("agents: [a]", ["a"]),
        ("agents: [a]\nsubagents: [a, b]", ["a"]),
        ("agents: []\ntools: Agent(a)", []),
        ("agents: ['*']\nsubagents: b", ["b"]),
        ("agents: [a]\ntools: [read]", []),
        ("agents: [a]\ntools: [read, agent/runSubagent]", ["a"]),
        ("agents:\n  a: {}\nsubagents: a", []),
        ("subagents: a, b\npermission:\n  task: deny", []),
        ("subagents: a, b\npermission:\n  task:\n    '*': deny\n    b*: allow", ["b"]),
        ("subagents: a, b\npermissions:" + RULE.format("subagent", "b", "deny"), ["a"]),
    ],
)
def test_whom_it_may_delegate_to(agent, lines, expected):
    assert [below.name for below in agent(lines)[0].subagents] == expected


def test_a_delegation_can_need_approval(agent, client, model):
    loaded, _ = agent("subagents: a, b\npermission:\n  task:\n    a: ask")
    model.script = {"Go.": [[delegate("a", "A."), delegate("b", "B.")], "Done."], "B.": "Did."}
    lead = LeadAgent(client, subagents=[loaded])
    lead.delegate_sync("x", "Go.")
    assert [record.agent for record in lead.get_delegations()] == ["x", "b"]


@pytest.mark.parametrize(
    "line",
    [
        "disable-model-invocation: true",
        "disable-model-invocation: maybe",
        "infer: false",
        "mode: primary",
    ],
)
def test_an_agent_that_only_a_person_may_start(agent, client, model, line):
    loaded, problems = agent(line)
    assert "Only a person may start it" in problems
    model.script = {"Go": [[delegate("x", "X."), delegate("y", "Y.")], echo], "X.": "x", "Y.": "y"}
    lead = LeadAgent(client, subagents=[loaded, Subagent("y", "Other.")])
    lead.chat("Go", echo="none")
    assert [record.agent for record in lead.get_delegations()] == ["y"]
    assert lead.delegate_sync("x", "X.").outcome.answer == "x"


@pytest.mark.parametrize("line", ["disable: true", "disabled: yes", "enabled: false"])
def test_an_agent_that_is_switched_off_is_named(agent, line):
    assert agent(line) == (None, "x.md, line 3: It is switched off. It was not loaded.")


def test_steps_bound_its_requests(agent):
    assert agent("steps: 5")[0].limits == Limits(max_requests=5)
    assert agent("steps:\n  - Read\n  - Write")[0].limits is None


def test_permission_binds_the_tools_of_mcp_servers(agent):
    servers = "mcp_servers:\n  git: {command: g, tools: [log, push, tag]}\n  all: {command: a}"
    loaded, problems = agent(f"{servers}\npermission: {{push: deny, tag: ask}}", allow_mcp=True)
    assert [server.tools for server in loaded._mcp_servers] == [("log", "tag")]
    assert [name for name, _ in loaded._rules] == ["tag"]
    assert "An MCP server was dropped" in problems


def test_a_team_says_that_its_members_are_not_bound(agent):
    _, problems = agent("members: a, b\npermission: deny\ndisallowed_tools: bash")
    assert problems.count("was ignored. Give it to a member.") == 2


def test_skills_that_no_model_or_not_this_one_may_use(agent, tmp_path, caplog):
    lines = {"open": "", "denied": "", "manual": "disable-model-invocation: true\n"}
    for name, line in lines.items():
        (tmp_path / "skills" / name).mkdir(parents=True)
        (tmp_path / "skills" / name / "SKILL.md").write_text(f"---\n{line}description: D.\n---")
    loaded, problems = agent("permission:\n  skill:\n    den*: deny")
    assert [skill.name for skill in loaded.skills] == ["open"]
    assert "manual/SKILL.md, line 2: No model may use this skill." in problems
    assert [skill.name for skill in load_skills(tmp_path / "skills")] == ["denied", "open"]
    assert "No model may use this skill." in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "--\nname: x\n---\nWork.",
        "--\ncolor: red\ndescription: X.\n--\nWork.",
        "--- name: x\ndescription: X.\n---",
        "# X\n\n---\ndescription: X.\n---",
        "<!-- Made by a tool. -->\n---\n\nname: x\n---",
        "```chatagent\n---\ndescription: X.\n---\nWork.\n```",
        '+++\nname = "x"\n+++',
        "***\nname: x\n***",
    ],
)
def test_a_file_whose_front_matter_opens_wrongly_does_not_vanish(load, text):
    (problem,) = load({"x.md": text}).problems
    assert (problem.skipped, "must start with its front matter" in problem.message) == (True, True)


def test_what_is_passed_over_is_kept_apart_from_problems(load):
    found = load(
        {
            "a.md": "---\ndescription: A.\ncolor: red\n---",
            "b.md": "---\ndescription: B.\ncolor: blue\ntemperature: 0\n---",
            "README.md": "# Agents\n\nLike so:\n\n```\n---\nname: x\n---\n```",
            "prompts/c.agent.md": "---\ndescription: C.\n---",
        }
    )
    assert ([agent.name for agent in found.subagents], found.problems) == (["a", "b", "c"], [])
    assert passed_over_in(found).keys == {"color": ["a.md", "b.md"], "temperature": ["b.md"]}
    assert passed_over_in(found).files == ["README.md"]


def test_a_slip_in_a_tools_name_does_not_leave_the_tool_open(agent):
    loaded, problems = agent("permission: {bsh: deny}")
    assert loaded is None
    assert "bsh looks like a slip for bash" in problems


@pytest.mark.parametrize(
    ("lines", "count"), [("", 1), ("disallowedTools: Skill", 0), ("tools: {skill: false}", 0)]
)
def test_skills_can_be_barred_as_a_tool_is(agent, tmp_path, lines, count):
    (tmp_path / "skills/s").mkdir(parents=True)
    (tmp_path / "skills/s/SKILL.md").write_text("---\nname: s\ndescription: Helps.\n---\nDo.")
    assert len(agent(f"skills: s\n{lines}")[0].skills) == count
