"""Record cassettes/ again, from SmolLM2-1.7B-Instruct on llama.cpp's server.

Needs the local and test extras, and llama-server on PATH (conda-forge's llama.cpp has it).
An optional argument is the model's GGUF file; without one, it is downloaded and converted.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from handoff.models.embedded.convert import download
from handoff.models.embedded.to_gguf import write_gguf

ROOT = Path(__file__).resolve().parent.parent
PORT = 8089  # Also in tests/test_real_model.py.


def wait_for(server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with suppress(httpx.TransportError):
            if httpx.get(f"http://127.0.0.1:{PORT}/health", trust_env=False).is_success:
                return
        time.sleep(1)
    sys.exit(f"llama-server stopped. Check the model file, and that port {PORT} is free.")


def record(gguf: Path) -> int:
    program = shutil.which("llama-server") or sys.exit("Put llama-server on PATH.")
    flags = f"--host 127.0.0.1 --port {PORT} --alias smollm2-1.7b-instruct -c 8192 -np 1 -dev none"
    flags += " --seed 1 --temp 0.3 --repeat-penalty 1.1"  # With greedy decoding, the brief loops.
    with subprocess.Popen([program, "-m", gguf, *flags.split()], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(server)
            pytest = [sys.executable, "-m", "pytest", "tests/test_real_model.py", "--record-mode=rewrite"]
            return subprocess.run(pytest, cwd=ROOT).returncode
        finally:
            server.terminate()


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit(record(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder:
        write_gguf(download("HuggingFaceTB/SmolLM2-1.7B-Instruct"), Path(folder) / "model.gguf")
        sys.exit(record(Path(folder) / "model.gguf"))
