"""Someone who asks for stored conversations, what they may see, and the note that they looked."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

from shinychat.types import ConversationStore

from .._errors import Refusal
from .._exceptions import log_unexpected
from .._store_timeout import in_time
from ..agents import LiveWork
from ..conversations import Access, Place, Reader, StoredConversation, registry
from ..records import CONVERSATION_KEY, DelegationDisclosure, Scope, allows
from ._tables import Key, tables_in

Action = Literal["opened", "found", "exported", "opened a link"]

NOT_NOTED = "Nothing is shown, since the access log could not be written. Try again."


@dataclass(frozen=True)
class Visitor:
    name: str  # in the form of an owner's
    policy: DelegationDisclosure
    requester: Any
    scope_of: Callable[[str], Scope]  # an owner's
    is_operator: bool = False  # who has the store itself, and cannot know the app's scopes

    def may_see(self, scope: Scope) -> bool:
        return allows(self.policy, self.requester, deepcopy(scope))

    def access_to(self, key: Key) -> Access:
        partition, conversation_id = key
        scope = self.scope_of(partition.scope) | {CONVERSATION_KEY: conversation_id}
        return Access(self.policy, self.requester, scope, saved=self.may_see(scope))

    def may_open(self, key: Key) -> bool:
        """The policy is about subagents. For another owner's chat, it decides about all of it."""
        return self.is_operator or self.name == key[0].scope or self.access_to(key).saved

    def reader(self, conversation: StoredConversation) -> Reader:
        access = self.access_to((conversation.place.partition, conversation.id))
        return conversation.reader(access, every_scope=self.is_operator)


async def load(store: ConversationStore, key: Key) -> StoredConversation | None:
    """Only to be read, and apart from the one that its tabs have."""
    conversation = registry.open(Place(store, key[0]), key[1], LiveWork())
    await conversation.load()
    return conversation if conversation.record else None


async def note_looks(
    store: ConversationStore, who: str, action: Action, seen: Iterable[tuple[Key, str | None]]
) -> None:
    """Call it before anything is shown. Each of `seen` may name a delegation."""
    looks = [
        {"who": who, "action": action, "owner": partition.scope}
        | {"conversation_id": conversation_id, "delegation_id": delegation_id}
        for (partition, conversation_id), delegation_id in dict.fromkeys(seen)
        if partition.scope != who
    ]
    try:
        if looks:
            await in_time(tables_in(store).access.add(looks))
    except Exception as error:
        log_unexpected("Writing the access log failed.", error)
        raise Refusal(NOT_NOTED) from None
