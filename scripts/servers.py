"""Start or stop PostgreSQL and a Temporal development server, for tests and trials.

    eval "$(python3 scripts/servers.py start DIR)"
    python3 scripts/servers.py stop DIR

Both listen on free ports of 127.0.0.1. `start` prints their addresses as shell exports.
DIR holds the logs and PostgreSQL's data, which a later start finds again. Temporal's is in memory.
The programs come from PATH: conda-forge has them as postgresql, pgvector and temporalio-cli.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

HOST = "127.0.0.1"
PATIENCE = 120  # Seconds.
INSTALL = "micromamba create -y -p PREFIX -c conda-forge postgresql pgvector temporalio-cli"


class ServerError(Exception):
    pass


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def program(name: str) -> str:
    if path := shutil.which(name):
        return str(Path(path).absolute())
    raise ServerError(f"{name} is not on PATH. Run `{INSTALL}` and put PREFIX/bin first on PATH.")


def wait_until(done: Callable[[], bool], failure: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not done():
        if time.monotonic() > deadline:
            raise ServerError(failure)
        time.sleep(0.1)


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.home = folder / "postgres"
        self.data = self.home / "data"
        self.password = self.home / "password"
        self.account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None  # PostgreSQL refuses root.

    def running(self) -> bool:
        has_pid = (self.data / "postmaster.pid").exists()
        return has_pid and self._run("pg_ctl", "status", check=False).returncode == 0

    def start(self) -> str:
        if not (self.data / "PG_VERSION").exists():
            self._create()
        port, log = free_port(), self.home / "log"
        options = f"-h {HOST} -p {port} -c unix_socket_directories= -c max_connections=300"
        self._run("pg_ctl", "start", "--wait", f"--timeout={PATIENCE}", f"--log={log}", "-o", options)
        return f"postgresql://postgres:{self.password.read_text()}@{HOST}:{port}/postgres"

    def stop(self) -> None:
        if self.running():
            self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def _create(self) -> None:
        self.home.mkdir(mode=0o700, exist_ok=True)
        self.password.write_text(secrets.token_hex(12))  # Other users of this machine reach loopback too.
        if self.account:
            for path in (self.home, self.password):
                os.chown(path, self.account.pw_uid, self.account.pw_gid)
        login = ["--username=postgres", "--auth=scram-sha-256", f"--pwfile={self.password}"]
        self._run("initdb", *login, "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")

    def _run(self, name: str, *arguments: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        account = self.account
        as_user = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}
        command = [program(name), *arguments, f"--pgdata={self.data}"]
        try:
            result = subprocess.run(
                command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, **as_user
            )
        except PermissionError as error:
            raise ServerError(f"The user nobody cannot run {command[0]}. Install it under /tmp.") from error
        if check and result.returncode:
            cure = "Check that the user nobody can reach" if account else "Look in"
            raise ServerError(f"{result.stderr.strip()}\n{name} failed. {cure} {self.home}.")
        return result


class Temporal:
    def __init__(self, folder: Path) -> None:
        self.pid_file = folder / "temporal.pid"
        self.log = folder / "temporal.log"

    def running(self) -> bool:
        if not self.pid_file.exists():
            return False
        pid, port = self.pid_file.read_text().split()
        # After a reboot, the id may be another program's.
        return f"start-dev --port {port} " in command_line(pid)

    def start(self) -> str:
        port = free_port()
        no_profiles = ["--disable-config-file", "--disable-config-env"]
        command = [program("temporal"), "server", "start-dev", "--port", str(port), "--ip", HOST]
        # By default the server reports its version to Temporal, and so does the web UI.
        command += ["--headless", "--dynamic-config-value", "frontend.enableServerVersionCheck=false"]
        with self.log.open("w") as log:
            server = subprocess.Popen(
                command + no_profiles,
                env=os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.pid_file.write_text(f"{server.pid} {port}")
        address, failure = f"{HOST}:{port}", f"Temporal did not start. See {self.log}."
        probe = [command[0], "operator", "namespace", "describe", "-n", "default", "--address", address]

        def answers() -> bool:
            if server.poll() is not None:
                raise ServerError(failure)
            return subprocess.run(probe + no_profiles, capture_output=True).returncode == 0

        wait_until(answers, failure)
        return address

    def stop(self) -> None:
        if self.running():
            pid = int(self.pid_file.read_text().split()[0])
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            wait_until(lambda: not self.running(), f"Temporal did not stop. Its process is {pid}.")
        self.pid_file.unlink(missing_ok=True)


def command_line(pid: str) -> str:
    if Path("/proc/self").exists():  # Slim containers have no ps.
        with suppress(OSError):
            return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
        return ""
    return subprocess.run(["ps", "-ww", "-o", "command=", "-p", pid], capture_output=True, text=True).stdout


def start(folder: Path) -> None:
    for name in ("initdb", "pg_ctl", "temporal"):
        program(name)
    folder.mkdir(parents=True, exist_ok=True)
    postgres, temporal = Postgres(folder), Temporal(folder)
    if postgres.running() or temporal.running():
        raise ServerError(f"Servers are running in {folder} already. Stop them first.")
    try:
        url, address = postgres.start(), temporal.start()
    except BaseException:
        stop(folder)
        raise
    print(f"export HANDOFF_TEST_POSTGRES={url}\nexport HANDOFF_TEST_TEMPORAL={address}")


def stop(folder: Path) -> None:
    try:
        Temporal(folder).stop()
    finally:
        Postgres(folder).stop()


def main() -> int:
    actions = {"start": start, "stop": stop}
    if len(sys.argv) != 3 or sys.argv[1] not in actions:
        print(__doc__, file=sys.stderr)
        return 2
    try:
        actions[sys.argv[1]](Path(sys.argv[2]).resolve())
    except (ServerError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
