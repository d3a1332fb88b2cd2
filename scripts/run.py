"""Set up a virtual environment in .venv, and run one of the project's jobs in it.

    python3 scripts/run.py demo [OPTION...]   export examples/history.json with the embedded model
    python3 scripts/run.py test [OPTION...]   run the tests; options go to pytest

HANDOFF_EXTRAS names more extras to install, separated by commas.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

JOBS = {
    "demo": ("local", ["-m", "handoff", "export", "examples/history.json", "--budget", "1500"]),
    "test": ("test", ["-m", "pytest"]),
}


def install(extras: str) -> None:
    """Install the project with ``extras``, unless that was done for this pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    done = VENV / f"installed-{digest[:16]}"
    if done.exists():
        return
    print(f"Installing handoff[{extras}] into {VENV}", file=sys.stderr)
    if not (PYTHON.exists() and list(PYTHON.parent.glob("pip*"))):
        venv.create(VENV, with_pip=True)
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", f".[{extras}]"]
    if subprocess.run(pip, cwd=ROOT, stdout=sys.stderr).returncode:
        sys.exit("The install failed. Mend what pip reports above, and run this again.")
    done.touch()


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("handoff needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        print(__doc__, file=sys.stderr)
        return 2
    extra, arguments = JOBS[sys.argv[1]]
    install(",".join(filter(None, [extra, os.environ.get("HANDOFF_EXTRAS")])))
    return subprocess.run([PYTHON, *arguments, *sys.argv[2:]], cwd=ROOT).returncode


if __name__ == "__main__":
    sys.exit(main())
