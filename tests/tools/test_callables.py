"""Any callable is a tool, and what it has bound is out of the model's reach."""

from __future__ import annotations

import asyncio
import datetime
from dataclasses import dataclass
from functools import cache, partial, partialmethod, update_wrapper, wraps

import pytest
from chatlas import Tool

from subagents import CodeAgent, LeadAgent, Subagent, isolated

from ..support.model_server import Call


def lookup(tenant: str, day: datetime.date) -> str:
    """Looks up."""
    return f"{tenant} {day.year}"


async def open_lookup(day: datetime.date, **options) -> str:
    """Looks up."""
    return f"{options['tenant']} {day.year}"


def in_order(tenant: str, day: datetime.date, /) -> str:
    """Looks up."""
    return lookup(tenant, day)


def logged(function):
    @wraps(function)
    def call(*arguments, **keywords):
        return function(*arguments, **keywords)

    return call


class Approvals:
    def find(self, day: datetime.date) -> str:
        """Looks up."""
        return lookup("ours", day)

    async def __call__(self, day: datetime.date) -> str:
        """Looks up."""
        return lookup("ours", day)


@dataclass
class Bound:
    def find(self, day: datetime.date, tenant: str) -> str:
        """Looks up."""
        return lookup(tenant, day)

    __call__ = partialmethod(find, tenant="ours")


@wraps(open_lookup)
def blocking(*arguments, **keywords):
    return asyncio.run(open_lookup(*arguments, **keywords))


def named(applied):
    return update_wrapper(applied, applied.func)


CALLABLES = {
    "by keyword": partial(lookup, tenant="ours"),
    "by position": partial(lookup, "ours"),
    "named, by keyword": named(partial(lookup, tenant="ours")),
    "named, by position": named(partial(lookup, "ours")),
    "decorated": logged(named(partial(lookup, tenant="ours"))),
    "cached": partial(cache(lookup), "ours"),
    "into **options": partial(open_lookup, tenant="ours"),
    "positional only": partial(in_order, "ours"),
    "isolated": isolated(partial(lookup, tenant="ours")),
    "of an isolated one": partial(isolated(lookup), tenant="ours"),
    "method": Approvals().find,
    "object": Approvals(),
    "partialmethod": Bound(),
    "blocking round an async one": partial(blocking, tenant="ours"),
}


def check(lead, model):
    model.script["Go"] = [
        [Call(lead.get_tools()[0].name, given) for given in (DAY, DAY | {"tenant": "theirs"})],
        "Done.",
    ]
    lead.chat("Go", echo="none")
    (offered,) = model.requests[0]["tools"]
    assert offered["function"]["description"] == "Looks up."
    assert list(offered["function"]["parameters"]["properties"]) == ["day"]
    accepted, refused = (message["content"] for message in model.requests[1]["messages"][-2:])
    assert accepted == "ours 2025"
    assert ("failed" in refused, "tenant" in refused, "theirs" in refused) == (True, True, False)


DAY = {"day": "2025-03-01"}


@pytest.mark.parametrize("kind", CALLABLES)
def test_on_a_subagent(run, model, kind):
    name = Subagent("a", "A.", tools=[CALLABLES[kind]]).tools[0].name
    assert name in ("lookup", "open_lookup", "in_order", "find", "Approvals", "Bound")
    accepted, refused = run(CALLABLES[kind], DAY, DAY | {"tenant": "theirs"}, name=name)
    assert (accepted.result, "tenant" in refused.error) == ("ours 2025", True)
    assert "tenant" not in str(model.requests[0]["tools"])


@pytest.mark.parametrize("kind", CALLABLES)
def test_on_the_lead(client, model, kind):
    lead = LeadAgent(client)
    lead.register_tool(CALLABLES[kind])
    check(lead, model)


def test_in_a_tool_that_chatlas_made(client, model):
    properties = {"tenant": {"type": "string"}, "day": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": ["tenant", "day"]}
    applied = CALLABLES["named, by keyword"]
    client.set_tools(
        [Tool(func=applied, name="lookup", description="Looks up.", parameters=schema)]
    )
    check(LeadAgent(client), model)


def test_as_a_code_agent(client):
    agent = CodeAgent(CALLABLES["by keyword"])
    lead = LeadAgent(client, subagents=[agent])
    assert lead.delegate_sync("lookup", '{"day": "2025-03-01"}').outcome.answer == "ours 2025"
    assert agent.description.startswith("Looks up.")
    assert "tenant" not in agent.description
