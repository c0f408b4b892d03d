"""An app of one's own: its first files, its bundle, and the trial before it is sent. Internal."""

from typing import TYPE_CHECKING

from .._lazy import lazy_names
from ._bundle import Bundle
from ._private import LIBRARY_SUFFIXES, SKIPPED, looks_private
from ._rsconnect import rsconnect, rsconnect_memory, variables_in
from ._scaffold import scaffold

if TYPE_CHECKING:
    from ._trial import try_bundle
else:
    __getattr__ = lazy_names(__name__, {"._trial": "try_bundle"})  # It alone needs Shiny.

__all__ = [
    "LIBRARY_SUFFIXES",
    "SKIPPED",
    "Bundle",
    "looks_private",
    "rsconnect",
    "rsconnect_memory",
    "scaffold",
    "try_bundle",
    "variables_in",
]
