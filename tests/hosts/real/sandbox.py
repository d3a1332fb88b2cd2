"""Running a real coding agent with loopback as its only network, a scratch home and a made-up key."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.hosts.real.scripted_model import PORT, offered_tools
from tests.support.needs import missing

_KEY = "made-up-key"
_URL = f"http://127.0.0.1:{PORT}"
_NAMESPACE = ("--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")
_VARIABLES = {
    "LANG": "C.UTF-8",
    "SHELL": "/bin/bash",
    "TERM": "xterm-256color",
    "HF_HUB_OFFLINE": "1",
    "npm_config_offline": "true",
    "ANTHROPIC_BASE_URL": _URL,
    "ANTHROPIC_API_KEY": _KEY,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "OPENAI_API_KEY": _KEY,
    "GOOGLE_GEMINI_BASE_URL": _URL,
    "GEMINI_API_KEY": _KEY,
    "GEMINI_CLI_NO_RELAUNCH": "true",  # It would start twice, to get more memory.
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
}
_CODEX_SETTINGS = """\
model = "gpt-6.2-sol"
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[features]
plugins = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[projects."{project}"]
trust_level = "trusted"
"""


def _settings_files(project):
    """Each tool's settings: past its first-run questions, with the scripted model and no telemetry."""
    claude = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [_KEY]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": "gemini-2.5-pro"},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{_URL}/v1", "apiKey": _KEY},
        "models": {"model": {"limit": {"context": 200_000, "output": 4000}}},
    }
    opencode = {
        "model": "scripted/model",
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "share": "disabled",
    }
    return {
        ".claude/.claude.json": json.dumps(claude),
        ".codex/config.toml": _CODEX_SETTINGS.format(url=_URL, project=project),
        ".gemini/settings.json": json.dumps(gemini, indent=2),
        ".config/opencode/opencode.json": json.dumps(opencode),
    }


@dataclass
class Run:
    code: int
    out: str
    err: str
    requests: list

    @property
    def sent(self):
        """All that the model was sent, as JSON."""
        return json.dumps(self.requests, ensure_ascii=False)

    @property
    def last_turn(self):
        """The last request that offered tools, as JSON."""
        return json.dumps([one for one in self.requests if offered_tools(one)][-1], ensure_ascii=False)


class Sandbox:
    def __init__(self, folder):
        hosts = os.environ.get("HANDOFF_TEST_HOSTS")
        if not hosts:
            missing("needs the real coding agents: export HANDOFF_TEST_HOSTS=$(.ci/hosts DIR)")
        self.folder, self.home, self.project = folder, folder / "home", folder / "project"
        self._path = f"{hosts}:{folder}/bin:/usr/bin:/bin"
        for name in ("bin", "tmp", "project", "runs"):
            (folder / name).mkdir(parents=True)
        for program in ("node", "ip", "tmux", "git", "unshare"):
            (folder / "bin" / program).symlink_to(shutil.which(program) or missing(f"needs {program}"))
        for name, content in _settings_files(self.project).items():
            (self.home / name).parent.mkdir(parents=True)
            (self.home / name).write_text(content)
        (self.home / ".profile").write_text(f"export PATH='{self._path}'\n")
        subprocess.run(
            ["git", "init", "-q", "-b", "main", self.project], env={"PATH": self._path}, check=True
        )

    def run(self, *command, steps=(), otherwise=None, awaited=None):
        """Run a command in the project. With ``awaited``, it has a terminal until the model gets that."""
        record = self.folder / "runs" / str(len(list(self.folder.glob("runs/*.plan"))))
        record.mkdir()
        command = [sys.executable, "-m", *command] if command[0] == "handoff" else command
        plan = {
            "command": command,
            "steps": steps,
            "otherwise": otherwise or {"say": "OK."},
            "awaited": awaited,
        }
        record.with_suffix(".plan").write_text(json.dumps(plan, default=str))
        done = subprocess.run(
            ["unshare", *_NAMESPACE, sys.executable, "-B", Path(__file__).with_name("inside.py"), record],
            cwd=self.project,
            env=_VARIABLES | self._places(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
            check=False,
        )
        requests = [json.loads(path.read_text()) for path in sorted(record.iterdir())]
        return Run(done.returncode, done.stdout, done.stderr, requests)

    def _places(self):
        scratch = dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"), str(self.folder / "tmp"))
        return scratch | {
            "PATH": self._path,
            "HOME": str(self.home),
            "HANDOFF_HOME": str(self.home / "handoff"),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "CODEX_HOME": str(self.home / ".codex"),
        }
