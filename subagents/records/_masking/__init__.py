"""Finds secrets in text, at two levels, in time linear in the text.

Certain is what can be nothing else: `_keys`, `_credentials` and `_given`. Likely is a literal
where a secret would stand: `_named`, `_unnamed`, `_columns` and `_nearby`. Neither level touches
a name, an expression, a type or a placeholder.
"""

from ._given import note_secret, own_secrets
from ._mask import MASK, mask_certain, mask_given, mask_secrets

__all__ = ["MASK", "mask_certain", "mask_given", "mask_secrets", "note_secret", "own_secrets"]
