"""Running a coding agent once, in a scratch folder, so that it never outlives its call."""

import asyncio
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

_GUARD = Path(__file__).with_name("guard.py")
_IS_GUARDED = os.name == "posix"


@dataclass(frozen=True)
class ProgramOutput:
    code: int
    stdout: str
    stderr: str


async def run_program(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    stdin: str = "",
    retry_marker: bytes | None = None,
) -> ProgramOutput:
    """Cancelling the call, as a timeout or Ctrl-C does, ends the program.

    So does a second ``retry_marker`` on its standard error, for a program that would retry without end.
    """
    watched, held = os.pipe()
    guard = [sys.executable, "-IS", str(_GUARD), str(watched), str(folder)] if _IS_GUARDED else []
    # A failing program may leave its input in a report among the temporary files.
    scratch = {"PWD": str(folder), "TMPDIR": str(folder)}
    process = None
    with TemporaryFile() as input_file, TemporaryFile() as output_file:
        try:
            input_file.write(stdin.encode())
            input_file.seek(0)
            process = await asyncio.create_subprocess_exec(
                *guard,
                *command,
                cwd=folder,
                env={**os.environ, **scratch, **variables},
                stdin=input_file,
                stdout=output_file,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=[watched] if _IS_GUARDED else [],
                start_new_session=True,
            )
            stderr = b""
            while process.stderr and (chunk := await process.stderr.read(1 << 16)):
                stderr += chunk
                if retry_marker and stderr.count(retry_marker) > 1 and stderr.endswith(b"\n"):
                    return ProgramOutput(1, "", stderr.decode(errors="replace"))
            code = await process.wait()
            output_file.seek(0)
            return ProgramOutput(
                code, output_file.read().decode(errors="replace"), stderr.decode(errors="replace")
            )
        finally:
            os.close(watched)
            os.close(held)
            if process and process.returncode is None:
                await _await_end(process)


async def _await_end(process: asyncio.subprocess.Process) -> None:
    if not _IS_GUARDED:
        process.kill()
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 5)
