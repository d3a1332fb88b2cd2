"""What the coding agents share as summarizers."""

import asyncio
import json
import re
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from handoff.errors import ContextOverflowError, InputError, ModelError, ModelUnavailableError
from handoff.models.backend import Backend, Readiness, split_system
from handoff.models.base import Prompt, Reply
from handoff.models.commands.process import ProgramOutput
from handoff.models.failures import TimedOutError, describe
from handoff.wrapper import printable

PREFIX = "cli/"

_WINDOW = 100_000  # The tools do not say which model will answer, and all their usual ones take this much.
_SECONDS = 300.0
_PLAIN_SYSTEM_PROMPT = "Answer in plain text."  # With none, a tool would use its own long one.

_LIMIT = re.compile(
    r"(usage|rate|session|weekly|spend|hour).limit|limit.reached|(hit|reached) your .{0,30}limit|quota"
    r"|credit balance|out of (credits|extra usage)|resource.exhausted|too many requests|\b(402|429)\b",
    re.IGNORECASE,
)
_NO_LOGIN = re.compile(
    r"not (logged|signed) in|\b(log|sign).?in\b|unauthori[sz]ed|authenticat|auth method|api.?key|\b401\b"
    r"|token.{0,30}(expired|revoked)",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(
    r"context.(window|length)|(prompt|input) is too long|token count.*exceeds", re.IGNORECASE
)
_MAY_CLEAR = re.compile(r"\b5\d\d\b|overloaded|high demand|stream disconnected", re.IGNORECASE)


class CommandModel(Backend):
    """Each call runs the tool once, with its tools and hooks off, and saves no session."""

    tool: str
    how_to_log_in: str
    concurrency = 2  # Each is a whole program, and a subscription allows few calls at once.

    def __init__(self, model: str, window: int | None, timeout: float | None) -> None:
        self.name = self.identity = PREFIX + self.tool + (f":{model}" if model else "")
        self.context_window = window or _WINDOW
        self._model_flags = [f"--model={model}"] if model else []
        self._timeout = timeout or _SECONDS

    @abstractmethod
    async def _ask(self, program: str, folder: Path, system_file: Path, text: str) -> Reply:
        """Run the tool in the scratch ``folder``."""

    def readiness(self) -> Readiness:
        if program := shutil.which(self.tool):
            return Readiness(True, f"It runs {program}, on your own login.")
        return Readiness(False, f"{self.tool} is not on PATH. Install it, or choose another --model.")

    async def complete(self, messages: Prompt, max_tokens: int) -> Reply:
        program = shutil.which(self.tool)
        if program is None:
            raise InputError(f"{self.name} cannot run: {self.readiness().detail}")
        system, turns = split_system(messages)
        text = "\n\n".join(turn["content"] for turn in turns)
        try:
            with tempfile.TemporaryDirectory(prefix="handoff-", ignore_cleanup_errors=True) as scratch:
                folder = Path(scratch).resolve()
                system_file = folder / "system.md"
                system_file.write_text(system or _PLAIN_SYSTEM_PROMPT, encoding="utf-8")
                async with asyncio.timeout(self._timeout):
                    # A tool would take an opening "/" for one of its own commands.
                    text = f"Text: {text}" if text.lstrip().startswith("/") else text
                    return await self._ask(str(Path(program).absolute()), folder, system_file, text)
        except TimeoutError:
            raise TimedOutError(
                f"{self.name} did not answer in {self._timeout:g} s, and was ended. "
                f"Check that `{self.tool}` works by itself, or raise HANDOFF_REQUEST_TIMEOUT."
            ) from None
        except OSError as error:
            raise ModelError(
                f"{self.name} cannot run ({describe(error)}). Choose another --model."
            ) from error

    def _failure(self, finished: ProgramOutput, reported: str = "", cure: str = "") -> ModelError:
        """The error for a run that gave no reply. ``reported`` is the tool's own account, if it gave one."""
        lines = (finished.stderr.strip() or finished.stdout.strip()).splitlines()
        reported = printable(reported or " ".join(lines[-3:])) or f"exit code {finished.code}"
        said = describe(reported)
        if _TOO_LONG.search(reported):
            return ContextOverflowError(
                f"The request was too large for {self.name} ({said}). Lower --context-window."
            )
        if _LIMIT.search(reported):
            return ModelError(
                f"{self.tool} has reached a usage limit ({said}). Wait for it to reset, or choose another "
                "--model; none needs no quota."
            )
        if _NO_LOGIN.search(reported):
            return ModelError(f"{self.tool} is not logged in ({said}). {self.how_to_log_in}")
        kind = ModelUnavailableError if _MAY_CLEAR.search(reported) else ModelError
        return kind(f"{self.name} failed ({said}). {cure or f'Check that `{self.tool}` works by itself.'}")


def json_objects(output: str) -> Iterator[dict[str, Any]]:
    """Each JSON object that starts a line. The tools print notices among them."""
    for start in re.finditer(r"^\{", output, re.MULTILINE):
        with suppress(ValueError):
            yield json.JSONDecoder().raw_decode(output, start.start())[0]
