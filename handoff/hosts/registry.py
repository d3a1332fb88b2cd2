"""The coding agents that handoff knows."""

from handoff.errors import InputError
from handoff.hosts.base import Host
from handoff.hosts.claude import ClaudeCode
from handoff.hosts.codex import Codex
from handoff.hosts.gemini import GeminiCli
from handoff.hosts.opencode import Opencode

HOSTS: dict[str, Host] = {host.name: host for host in (ClaudeCode(), Codex(), GeminiCli(), Opencode())}


def find_host(name: str) -> Host:
    if name not in HOSTS:
        raise InputError(f"handoff does not know a tool called {name!r}. Choose from {', '.join(HOSTS)}.")
    return HOSTS[name]
