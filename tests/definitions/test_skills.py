import json

import pytest

from subagents import LeadAgent, Skill, load_skills, load_subagents

from ..support.model_server import Call, echo


def skill(name, body="Steps."):
    return f"---\nname: {name}\ndescription: About {name}.\nlicense: MIT\n---\n{body}"


def agent(lines=""):
    return f"---\ndescription: Helps.\n{lines}\n---"


def test_an_agent_gets_the_skills_beside_it_or_those_that_it_names(load):
    found = load(
        {
            "top.md": agent(),
            "skills/own/SKILL.md": skill("own"),
            "skills/own/notes.md": agent("name: not-an-agent"),
            "skills/broken/SKILL.md": "No front matter.",
            "plugin/agents/inner.md": agent(),
            "plugin/agents/picky.md": agent("skills: own, lost"),
            "plugin/skills/near/skill.md": skill("near").encode("utf-16"),
        }
    )
    assert {a.name: [s.name for s in a.skills] for a in found.subagents} == {
        "top": ["own"],
        "inner": ["near"],
        "picky": ["own"],
    }
    assert [(p.file, p.skipped) for p in found.problems] == [
        ("skills/broken/SKILL.md", True),
        ("plugin/agents/picky.md", False),
    ]


def test_a_body_and_its_files_load_on_demand_and_never_from_outside(load, tmp_path, model, client):
    files = {
        "a.md": agent(),
        "skills/tea/SKILL.md": skill("tea", "the-body"),
        "skills/tea/refs/pots.txt": "the-file é".encode("cp1252"),
        "skills/tea/cup.png": b"\x89PNG\0\0\0\1\0",
        "skills/tea/.env": "the-secret",
        "skills/tea-other/x.txt": "the-secret",
    }
    (worker,) = load(files).subagents
    outside = tmp_path / "skills/tea-other/x.txt"
    (tmp_path / "skills/tea/link.txt").symlink_to(outside)
    refused = ["../tea-other/x.txt", str(outside), "link.txt", ".env", "refs", "a\0", "cup.png"]
    calls = [
        Call("read_skill", {"skill": "tea", "file": f}) for f in ["", "refs\\pots.txt", *refused]
    ]
    model.script["Go."] = [calls, echo]
    record = LeadAgent(client, subagents=[worker]).delegate_sync("a", "Go.")
    first = json.dumps(model.requests[0])
    assert ("tea: About tea." in first, "the-body" in first) == (True, False)
    assert [call.result for call in record.transcript[1:-1]] == [
        "the-body\n\nIts files: cup.png, refs/pots.txt",
        "the-file é",
        *[None] * len(refused),
    ]


def test_skills_can_be_given_in_code(tmp_path, model, client):
    with pytest.raises(ValueError, match="holds no SKILL"):
        load_skills(tmp_path)
    (tmp_path / "SKILL.md").write_text(skill("filed"))
    model.script["Go"] = [
        [Call("read_skill", {"skill": n, "file": ""}) for n in ("filed", "own")],
        echo,
    ]
    lead = LeadAgent(client, skills=[*load_skills(tmp_path), Skill("own", "Own.", "Text.")])
    assert lead.chat("Go", echo="none").content == "Steps. | Text."
    with pytest.raises(TypeError, match="load_skills"):
        LeadAgent(client, skills=tmp_path)


def test_skills_are_found_next_to_an_agents_folder_that_is_loaded_itself(load, tmp_path):
    load(
        {"agents/sub/a.md": agent(), "agents/SKILL.md": skill("x"), "skills/s/SKILL.md": skill("s")}
    )
    (found,) = load_subagents(tmp_path / "agents").subagents
    assert [skill.name for skill in found.skills] == ["s"]
