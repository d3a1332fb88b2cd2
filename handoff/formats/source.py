"""From a path, bytes or Python values to parsed data, and from changed data back to a file's text."""

import json
import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from handoff.decoding import decode_text
from handoff.errors import InputError
from handoff.formats import database, python_repr
from handoff.formats.data import MAX_DEPTH, decode_json, plain, too_deep
from handoff.messages import History
from handoff.wrapper import printable

MAX_BYTES = 512 * 2**20

_ZSTANDARD = b"\x28\xb5\x2f\xfd"
# A transcript can open with a bracket too, as in "[10:02] Ana: hello".
_OPENS_AS_DATA = re.compile(r"""\s*(?:\{|\[\s*(?:[\[\]{"']|$)|"\s*[\[{])""")
_FRAME = re.compile(r"(?:\s*+(?:```|//|#).*\n){1,5}")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a]")
_SPACE = re.compile(r"[\s\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class ParsedSource:
    name: str
    data: Any
    layout: Literal["json", "jsonl", "python", "text", "database"] = "json"
    text: str = ""
    warnings: tuple[str, ...] = ()
    path: Path | None = None
    history: History | None = None  # If the source was read before.

    def rewritten(self, data: Any) -> str:
        """``data`` laid out as this file is."""
        if self.warnings:
            raise InputError(f"Cannot rewrite {self.name} without loss. {self.warnings[0]} Mend it first.")
        if data == self.data:
            return self.text
        if self.layout == "python":
            return python_repr.rewrite_repr(self.name, self.text, data)
        if self.layout == "jsonl" or type(data) is not type(self.data):
            text = "".join(_dump_json(record, None) + "\n" for record in data)
        else:
            indent = re.match(r"\s*[\[{]\r?\n([ \t]*)", self.text)
            text = _dump_json(data, indent[1] if indent else None) + "\n"
        return text.replace("\n", "\r\n") if "\r\n" in self.text else text


def _dump_json(data: Any, indent: str | None) -> str:
    # A lone surrogate goes back to the JSON escape that it came from.
    return json.dumps(data, indent=indent, ensure_ascii=False).encode(errors="backslashreplace").decode()


def load_source(source: Any) -> ParsedSource:
    if isinstance(source, History):
        messages = plain(source.messages)
        return ParsedSource("The history", messages, warnings=source.warnings, history=source)
    if isinstance(source, bytes | bytearray):
        return _parse_content("The input", bytes(source))
    if isinstance(source, str | os.PathLike):
        path = os.fspath(source)
        if path == "-":
            return _parse_content("Standard input", _read_bytes(path))
        content = _read_bytes(path)
        file = Path(path).expanduser()
        return replace(_parse_content(path, content, file), path=file)
    data = plain(source)
    if not isinstance(data, list | dict):
        raise InputError(f"Cannot read a history from a {type(source).__name__}. Give a path or messages.")
    return ParsedSource("The history", data)


def _read_bytes(path: str) -> bytes:
    if "\n" in path or len(path) > 4096:
        raise InputError("A string is taken as a path. To read the text itself, pass text.encode().")
    try:
        if path == "-":
            return sys.stdin.buffer.read(MAX_BYTES + 1)
        file = Path(path).expanduser()
        if file.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)  # A pipe has no size.
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {cause}. Give the path of a history file.") from error


def _too_large(name: str) -> InputError:
    return InputError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB. Split it into parts.")


def _parse_content(name: str, content: bytes, path: Path | None = None) -> ParsedSource:
    if content.startswith(database.MAGIC):
        return ParsedSource(name, database.read_tables(name, path), "database")
    if content.startswith(_ZSTANDARD):
        content = _decompress_zstandard(name, content)
    if len(content) > MAX_BYTES:
        raise _too_large(name)
    text, notes = _decode_content(name, content)
    if not text.strip():
        raise InputError(f"{name} is empty. Give a file that holds a history; an empty list is written [].")
    try:
        source = _parse_structured(name, text) if _OPENS_AS_DATA.match(text) else _parse_pasted(name, text)
    except RecursionError:
        raise InputError(f"{name}: {too_deep()}") from None
    _check_depth(source)
    return replace(source, warnings=(*source.warnings, *notes))


def _decompress_zstandard(name: str, content: bytes) -> bytes:
    """Codex compresses a log that has been idle."""
    import zstandard

    parts, size = [], 0
    try:
        with zstandard.ZstdDecompressor().stream_reader(content, read_across_frames=True) as stream:
            while size <= MAX_BYTES and (part := stream.read(2**20)):
                parts.append(part)
                size += len(part)
    except zstandard.ZstdError as error:
        raise InputError(f"{name} is a damaged Zstandard file ({error}). Copy it again.") from error
    return b"".join(parts)


def _decode_content(name: str, content: bytes) -> tuple[str, tuple[str, ...]]:
    text = decode_text(content)
    start = text[:4096]
    if len(_CONTROL.findall(start)) > len(start) // 50 + 1:
        raise InputError(f"{name} is binary, not text. If it is an archive, unpack it and give the history.")
    is_damaged = "\ufffd" in text and text.count("\ufffd") > content.count("\ufffd".encode())
    return text.lstrip("\ufeff"), ("Replaced bytes that are not valid text.",) if is_damaged else ()


def _parse_pasted(name: str, text: str) -> ParsedSource:
    """JSON under a comment or inside a Markdown fence. Anything else is text."""
    frame = _FRAME.match(text)
    if frame and _OPENS_AS_DATA.match(text, frame.end()):
        inside = text[frame.end() :].rstrip().removesuffix("```")
        if _json_values(inside)[1] is None:
            return replace(_parse_structured(name, inside), warnings=("Skipped the lines around the JSON.",))
    return ParsedSource(name, printable(text), "text", text)


def _parse_structured(name: str, text: str) -> ParsedSource:
    values, error = _json_values(text)
    if error is None:
        if len(values) > 1:
            return ParsedSource(name, values, "jsonl", text)
        return ParsedSource(name, decode_json(values[0]), "json", text)  # Some tools encode their JSON twice.
    if not values and (data := python_repr.parse(text)) is not None:
        return ParsedSource(name, data, "python", text)
    if log := _damaged_log(name, text):
        return log
    at_end = not text[error.pos :].strip() or error.msg.startswith("Unterminated")
    cause = "it is cut off" if at_end else error.msg.removesuffix(" at").lower()
    raise InputError(
        f"{name} is not valid JSON at line {error.lineno}, column {error.colno}: {cause}. "
        "Mend it, or save it again."
    )


def _json_values(text: str) -> tuple[list[Any], json.JSONDecodeError | None]:
    """The JSON values that follow one another in ``text``, up to the first fault."""
    values: list[Any] = []
    position = 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        try:
            value, position = _DECODER.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            return values, error
        except ValueError:
            return values, json.JSONDecodeError("A number is too long", text, space.end())
        values.append(value)
    return values, None


def _damaged_log(name: str, text: str) -> ParsedSource | None:
    """The good lines of a JSONL file whose writer was stopped in the middle of a line."""
    values, bad = [], []
    last = 0
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        found, error = _json_values(line)
        if error is None and all(isinstance(value, dict | list) for value in found):
            values += found
        elif not last and (line.lstrip().startswith("[") or line.rstrip().endswith(("{", "[", ","))):
            return None  # This opens one JSON document, of which some lines may parse by chance.
        else:
            bad.append(number)
        last = number
    if not bad or len(bad) > len(values):
        return None
    if bad == [last]:
        warning = f"Skipped line {bad[0]}, the last, which is half written."
    else:
        warning = f"Skipped {len(bad)} line(s) that are not valid JSON, starting with line {bad[0]}."
    return ParsedSource(name, values, "jsonl", text, (warning,))


def _check_depth(source: ParsedSource) -> None:
    level = [source.data]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            if not isinstance(parent, str)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise InputError(f"{source.name}: {too_deep()}")
