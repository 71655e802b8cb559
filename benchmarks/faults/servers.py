"""A PostgreSQL and a Redis of the run's own, on loopback, which it is free to break."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import redis

from tests.server import eventually


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Postgres:
    def __init__(self) -> None:
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.log = self.folder / "log"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")

    def _run(self, program: str, *arguments: str, check: bool = True) -> None:
        # Debian keeps the server's programs off the PATH.
        found = shutil.which(program) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        subprocess.run(
            [found, "-D", "data", *arguments],
            cwd=self.folder,
            user=self.user,
            stdout=subprocess.DEVNULL,
            check=check,
        )

    def start(self) -> None:
        # Only its processes crash, never the machine, so it need not wait for the disk.
        options = f"-p {self.port} -h 127.0.0.1 -k '' -F -c timezone=UTC"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self, mode: str, check: bool = True) -> None:
        self._run("pg_ctl", "stop", "-w", "-m", mode, check=check)

    def close(self) -> None:
        self.stop("immediate", check=False)
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self) -> None:
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def start(self) -> None:
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(
            ["redis-server", *options, "--requirepass", self.password], stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as client:
            client.flushall()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
