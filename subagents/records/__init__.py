"""What a delegation leaves behind, and who may see it."""

from ._disclosure import DelegationDisclosure, DisclosureError
from ._masking import mask_secrets
from ._models import (
    Approval,
    Card,
    DelegationRecord,
    File,
    Gap,
    Message,
    Outcome,
    Reference,
    Retention,
    Step,
    Thinking,
    ToolCall,
    Usage,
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
