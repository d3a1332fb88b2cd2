"""From bytes to text, and from any text to text that can be encoded."""

import re
from typing import Any, TypeVar, cast

Json = TypeVar("Json")

# Left to choose among all its encodings, or from a sample, chardet misreads real logs.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "cp1252"),
    *("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
)
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_text(content: bytes) -> str:
    """The text of a file, however it was saved. A byte that fits no character becomes U+FFFD."""
    import chardet

    found = chardet.detect(
        content, include_encodings=_ENCODINGS, max_bytes=len(content) or 1, no_match_encoding="utf-8"
    )
    return content.decode(found["encoding"] or "utf-8", "replace")


def well_formed(value: Json) -> Json:
    """A text, or the texts in JSON data, with U+FFFD for each lone surrogate, which no encoder accepts."""
    cleaned: Any = value
    if isinstance(value, str) and not value.isascii() and _SURROGATE.search(value):
        cleaned = value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    elif isinstance(value, list):
        cleaned = [well_formed(item) for item in value]
    elif isinstance(value, dict):
        cleaned = {well_formed(key): well_formed(item) for key, item in value.items()}
    return cast(Json, cleaned)
