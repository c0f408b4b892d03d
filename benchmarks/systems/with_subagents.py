"""This library, with each record masked and encoded as for a save."""

import re

from chatlas import ChatOpenAICompletions

from subagents import (
    DelegationDisclosure,
    LeadAgent,
    Limits,
    Subagent,
    mask_secrets,
    subagent_chat_history,
)

from . import LEAD_PROMPT, WORKER_PROMPT, look_up

worker = Subagent("worker", "Looks keys up.", prompt=WORKER_PROMPT, tools=[look_up])
policy = DelegationDisclosure(authorize=lambda requester, scope: True, redact=mask_secrets)
limits = Limits(max_requests=10_000, max_delegations=1_000)


def make(url):
    client = ChatOpenAICompletions(
        base_url=url, api_key="none", model="benchmark", system_prompt=LEAD_PROMPT
    )
    return asking(client)


def asking(client):
    async def ask(asked):
        lead = LeadAgent(client, subagents=[worker], delegation_disclosure=policy, limits=limits)
        lead.conversation_id = "c1"
        saved = subagent_chat_history(lead=lead, requester=lambda: None)
        answer = "".join([chunk async for chunk in await lead.stream_async(asked)])
        saved.on_save({})
        status = saved.status()
        assert f" agents={status.saved} " in asked
        assert status.without_transcript == 0
        last_word = f"word{int(re.search(r'chunks=(.+?) ', asked)[1]) - 1}"
        assert all(last_word in record.outcome.answer for record in lead.get_delegations())
        return answer.strip()

    return ask
