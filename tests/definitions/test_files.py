import pytest

from subagents import LeadAgent, Limits, Subagent, load_subagents
from subagents.app._agents import BUILT_IN, gather_agents
from subagents.app._settings import Settings

from ..support.apps import ROOT
from ..support.model_server import Call, delegate, echo

CLEAN = """\
---
name: café
description: Use when: asked. Fixes issue #12 fast
tools: a, web_search
limits:
  max_requests: 3
---
Keep {x} and {{x}}.

---
    So too this.
"""


def tools_of(agent):
    return [tool.name for tool in agent.tools]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        *(
            CLEAN.encode(name)
            for name in ("utf-8-sig", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
        ),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"\n \n{CLEAN}\n\n",
        CLEAN.replace("name:", "Name:").replace("tools: ", "TOOLS :"),
        CLEAN.replace("---\n", "--- \n", 2).replace("  max", "\tmax"),
        CLEAN.replace("café", "“café” # a note").replace(": a,", ":\xa0a,"),
        CLEAN.replace("\ntools", "\n tools"),
        CLEAN.replace("asked. ", "asked.\n  "),
    ],
    ids=lambda _: "",
)
def test_a_file_reads_alike_however_it_was_saved(load, saved):
    found = load({"deep/er/Other.MD": saved})
    (agent,) = found.subagents
    assert (agent.name, agent.description) == ("café", "Use when: asked. Fixes issue #12 fast")
    assert agent.prompt == "Keep {x} and {{x}}.\n\n---\n    So too this."
    assert (tools_of(agent), agent.limits) == (["a", "web_search"], Limits(max_requests=3))
    assert found.problems == []


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ('"Say \\"hi\\".\\nTwice."', 'Say "hi".\nTwice.'),
        ('"Quoted" at first', '"Quoted" at first'),
        ('"Has "inner" quotes"', 'Has "inner" quotes'),
        (">-\n  Folded\n  tools: b", "Folded tools: b"),
        ("|\n  Kept\n  ---\n  so", "Kept\n---\nso"),
        ("[Beta] *New* @all", "[Beta] *New* @all"),
        (
            "Like:\n<example>\nuser: Hi\n</example>\ncolor: blue",
            "Like: <example> user: Hi </example>",
        ),
    ],
)
def test_a_description_is_read_whole(one, written, read):
    agent, problems = one(f"description: {written}\ntools: a")
    assert (agent.description, tools_of(agent), problems) == (read, ["a"], [])


@pytest.mark.parametrize(
    ("lines", "tools"),
    [
        ("tools: a, web_search", "a web_search"),
        ("tools: [a, 'WebSearch']", "a web_search"),
        ("tools:\n  - a\n  - web_search  # why", "a web_search"),
        ("tools:\n- a\n- web_search", "a web_search"),
        ("allowed-tools: a web_search", "a web_search"),
        ("color: blue\nmetadata: {unread: [", "a b"),
        ("tools: '*'\ndisallowedTools: B", "a"),
        ("tools:\n  a: false", "b"),
        ("tools: []", ""),
        ("tools:", ""),
        ("tools: none", ""),
        ("description: >\n  Folded.\n tools: b", "b"),
        ("disallowed_tools: `a`, Bash", "b"),
        ("disallowed_tools: all", ""),
    ],
)
def test_tools(one, lines, tools):
    agent, problems = one(lines)
    assert (tools_of(agent), agent.subagents, problems) == (tools.split(), [], [])


def test_unknown_names_are_dropped_with_a_note_and_delegation_is_only_by_name(load):
    lines = "tools: Agent(x, y), a, Bash, b(only:this), Task\nsubagents: [own, boss]"
    files = {"boss.md": f"---\ndescription: B.\n{lines}\n---", "x.md": "---\ndescription: X.\n---"}
    found = load(files, subagents=[Subagent("own", "Own.")])
    boss = found.subagents[0]
    assert (tools_of(boss), [a.name for a in boss.subagents]) == (["a"], ["own", "boss", "x"])
    assert list(map(str, found.problems)) == [
        "boss.md, line 3: Dropped, since there is no such tool: Bash, b(only:this), Task.",
        "boss.md, line 4: Dropped, since there is no such agent: y.",
    ]


@pytest.mark.parametrize("name", ["no", "powershell-5.1-expert", "1.10", "null", "Code Reviewer"])
def test_a_name_is_text(one, name):
    assert one(f"name: {name}")[0].name == name


def test_a_model_is_the_parents_or_an_alias_or_named(one, model, client, monkeypatch):
    for name, value in model.env().items():
        monkeypatch.setenv(name, value)
    model.script["Go."] = "Gone."

    def used(line, **options):
        agent, problems = one(f"name: x\nmodel: {line}", **options)
        LeadAgent(client, subagents=[agent]).delegate_sync("x", "Go.")
        model.clients += filter(None, [agent._chat])
        return model.requests[-1]["model"], len(problems)

    aliases = {"Sonnet": "openai-completions/big"}
    assert (used("inherit"), used("opus", model_aliases=aliases)) == (
        ("test-model", 0),
        ("test-model", 1),
    )
    assert used("sonnet", model_aliases=aliases) == ("big", 0)
    assert used("openai-completions/small") == ("small", 0)


def test_our_own_keys(one, client, model):
    agent, problems = one(
        "name: x\nlimits: {max-cost: $0.50, maxTokens: '20,000', timeout: 2 min}\nmaxTurns: 9\n"
        "needs_approval: A\nhandoff: No\nremembers: false\nsubtasks: yes"
    )
    assert agent.limits == Limits(max_cost=0.5, max_tokens=20_000, timeout=120, max_requests=9)
    assert (agent.handoff, bool(agent._subtasks), problems) == (False, True, [])
    model.script["Go."] = [[Call("a", {}), Call("b", {})], echo]
    record = LeadAgent(client, subagents=[agent]).delegate_sync("x", "Go.")
    assert [call.result for call in record.transcript[1:3]] == [None, "b"]


def test_mcp_servers_need_the_apps_leave_and_take_keys_from_the_environment(one, monkeypatch):
    lines = (
        "mcp_servers:\n  git:\n    command: serve\n    args: [--port, 1]\n    env:\n      K: ${KEY}"
    )
    agent, (problem,) = one(lines)
    assert (agent._mcp_servers, "SUBAGENTS_ALLOW_MCP" in problem) == ((), True)
    assert "KEY is not set" in one(lines, allow_mcp=True)[1][0]
    monkeypatch.setenv("KEY", "k")
    (server,) = one(lines, allow_mcp=True)[0]._mcp_servers
    assert "all their tools" in one(f"disallowed_tools: push\n{lines}", allow_mcp=True)[1][0]
    assert (server.command, server.args, server.env) == ("serve", ("--port", "1"), {"K": "k"})


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        ("tools: [a, b", 3, "not closed"),
        ("tools: []\nTools: a", 4, "given twice"),
        ("tool: []", 3, "a slip for tools"),
        ("tools a", 3, "needs a colon"),
        ("tools\n  - a", 3, "needs a colon"),
        ("- tools: a", 3, "needs a colon"),
        ("  tool: a", 3, "a slip for tools"),
        ("description: <example>\ntool: a", 3, "a slip for tools"),
        ("tools: all except a", 3, "disallowed_tools"),
        ("tools: ['*', '!a']", 3, "disallowed_tools"),
        ("tools: all, -a", 3, "disallowed_tools"),
        ("tools: web_search\ndisallowed_tools: web_serch", 4, "a slip for web_search"),
        ("tools: all\nallowed_tools: a", 4, "not both"),
        ("approvals: a", 3, "a slip for needs_approval"),
        ("excludeTools: a", 3, "a slip for disallowed_tools"),
        ("members: nobody", 3, "no agent named nobody"),
        ("members: one", 3, "hold each other"),
        ("needs_aproval: a", 3, "a slip for"),
        ("needs_approval: c", 3, "no such tool"),
        ("needs_approval:\n  a: false", 3, "list of names"),
        ("limits:\n  max_cost: 1,5", 3, "max_cost"),
        ("limits:\n  max_reqests: 1", 3, "max_reqests"),
        ("limits:\nmax_cost: 1", 4, "belongs under limits"),
        ("limits:\n  timeout: 1\n  max_cost: [", 5, "not valid YAML"),
        ("limits: {a: &x [1], b: *x}", 3, "not valid YAML"),
        ("handoff: maybe", 3, "true or false"),
        ("model: anthropic/x", 3, "ANTHROPIC_API_KEY"),
        (f"name: {'n' * 200}", 3, "1 to 128"),
    ],
)
def test_a_fault_never_widens_access_and_names_its_line(one, lines, line, cause):
    agent, (problem,) = one(lines)
    assert (agent, problem.partition(":")[0], cause in problem) == (
        None,
        f"one.md, line {line}",
        True,
    )


def test_bad_files_are_named_and_the_others_load(load, tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    found = load(
        {
            "README.md": "# Agents",
            "docs/page.md": "---\ntitle: A page\ndescription: Not an agent.\n---",
            "commands/go.md": "---\ndescription: A command.\n---",
            "a.md": "---\nname: twin\ndescription: First.\n---",
            "b/c.md": "---\nname: twin\ndescription: Second.\n---",
            "open.md": "\n---\nname: open\n",
            "binary.md": b"\x89PNG\0\0\0\1\0\2\0",
            "huge.md": "x" * 2_000_000,
            ".claude/agents/fine.agent.md": "---\ndescription: Fine.\n---",
        }
    )
    assert [agent.name for agent in found.subagents] == ["twin", "fine"]
    assert [str(problem).removesuffix(" It was not loaded.") for problem in found.problems] == [
        "b/c.md, line 2: a.md also defines 'twin'.",
        "binary.md, line 1: It is not text. Save it as UTF-8.",
        "huge.md: It is over 1 MB.",
        "open.md, line 2: The front matter has no closing line of ---.",
    ]
    with pytest.raises(NotADirectoryError, match="There is no folder"):
        load_subagents(tmp_path / "typo")


def test_hundreds_of_agents_take_little_of_the_leads_context_and_all_can_be_found(
    load, model, client
):
    files = {
        f"{n % 9}/{n}.md": f"---\nname: expert-{n}\ndescription: {'Knows things. ' * 80}\n---"
        for n in range(500)
    }
    files["z/z.md"] = f"---\nname: grower\ndescription: {'Knows things. ' * 30}And quinces.\n---"
    model.script = {
        "Go": [
            Call("find_agents", {"words": "quinces, things"}),
            delegate("growr", "?"),
            delegate("grower", "Grow."),
            "ok",
        ],
        "Grow.": "Grown.",
    }
    lead = LeadAgent(client, subagents=load(files).subagents)
    lead.chat("Go", echo="none")
    assert len(str(model.requests[0])) < 10_000
    found, refused, _ = (
        m["content"] for m in model.requests[-1]["messages"] if m["role"] == "tool"
    )
    assert (found.startswith("- grower: "), "are: grower" in refused, len(refused) < 1_000) == (
        True,
    ) * 3
    assert [record.outcome.answer for record in lead.get_delegations()] == ["Grown."]


def test_the_examples_load_without_a_note():
    found = gather_agents(Settings(agents_dir=ROOT / "examples" / "agents"), BUILT_IN)
    editor, researcher, planner = (a for a in found.all if a not in BUILT_IN)
    assert (found.problems, [skill.name for skill in editor.skills]) == ([], ["plain-words"])
    assert (tools_of(researcher), len(planner.subagents)) == (["web_search", "calculate"], 3)


def test_a_slip_for_description_is_named_at_its_line(load):
    found = load({"one.md": "---\nname: one\ndescripton: Helps.\n---\nBe exact."})
    assert (3, "descripton was ignored. The key is description.") in [
        (problem.line, problem.message) for problem in found.problems
    ]
