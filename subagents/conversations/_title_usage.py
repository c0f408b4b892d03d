"""What a conversation's title has cost. No turn or record holds that, so its `values` do."""

from contextlib import suppress

from pydantic import ValidationError
from shinychat.types import ConversationRecord

from ..records import Usage

TITLE_USAGE_KEY = "subagents_title_usage"


def title_usage_in(record: ConversationRecord) -> Usage:
    with suppress(ValidationError):  # Most conversations have none.
        return Usage.model_validate(record.values.get(TITLE_USAGE_KEY))
    return Usage()
