"""What a delegation leaves behind, and who may see it.

Only the names in `__all__` are public. The others are for the project's own packages.
"""

from .._lazy import names_in
from ._archive import (
    CONVERSATION_KEY as CONVERSATION_KEY,
    VALUES_KEY as VALUES_KEY,
    Archive as Archive,
    NoRoom as NoRoom,
)
from ._disclosure import (
    DelegationDisclosure,
    DisclosureError,
    RedactionFault as RedactionFault,
    Scope as Scope,
    allows as allows,
    check_function as check_function,
    check_max_bytes as check_max_bytes,
    redacted as redacted,
)
from ._encoded import Encoded as Encoded, outline_of as outline_of
from ._fit import fit as fit
from ._masking import (
    MASK as MASK,
    mask_certain as mask_certain,
    mask_given as mask_given,
    mask_secrets,
    note_secret as note_secret,
    own_secrets as own_secrets,
)
from ._models import (
    Approval,
    Card,
    DelegationRecord,
    Entry as Entry,
    File,
    Gap,
    Message,
    Outcome,
    Reference,
    Retention,
    Settled as Settled,
    Step,
    Thinking,
    ToolCall,
    Unsettled as Unsettled,
    Usage,
    with_files as with_files,
    without_file_data as without_file_data,
    without_transcript as without_transcript,
)
from ._text import (
    clip as clip,
    counted as counted,
    cut as cut,
    map_text as map_text,
    plain_number as plain_number,
    utf8_size as utf8_size,
    well_formed as well_formed,
)

__all__ = [
    "Approval",
    "Card",
    "DelegationDisclosure",
    "DelegationRecord",
    "DisclosureError",
    "File",
    "Gap",
    "Message",
    "Outcome",
    "Reference",
    "Retention",
    "Step",
    "Thinking",
    "ToolCall",
    "Usage",
    "mask_secrets",
]

__dir__ = names_in(__name__)
