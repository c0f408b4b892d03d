"""A lead whose turns and records are saved and restored as shinychat does it."""

import json

from shinychat._history_client import TurnsAdapter

from subagents import LeadAgent, subagent_chat_history

from .records import OPEN


def turns_as_json(lead):
    return TurnsAdapter(lead).get_turns_json()


class StoredChat:
    def __init__(self, client, subagents, stored=None):
        self.lead = LeadAgent(client, subagents=subagents, delegation_disclosure=OPEN)
        self.lead.conversation_id = "c1"
        self.saved = subagent_chat_history(lead=self.lead, requester=lambda: "a")
        if stored:
            turns, values = json.loads(stored)
            TurnsAdapter(self.lead).set_turns_json(turns)
            self.saved.on_restore(values)

    def save(self):
        return json.dumps([turns_as_json(self.lead), self.saved.on_save({})])
