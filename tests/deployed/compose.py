"""The services of docker-compose.yml as plain processes, each with a data folder of its own."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from cryptography.fernet import Fernet

from tests.server import Server

ROOT = Path(__file__).resolve().parents[2]
REQUIRED = {
    "POSTGRES_PASSWORD": secrets.token_hex(32),
    "REDIS_PASSWORD": secrets.token_hex(32),
    "DATELOOM_SECRET_KEY": secrets.token_hex(32),
    "DATELOOM_ENCRYPTION_KEY": Fernet.generate_key().decode(),
}
OUTSIDE = {name: value for name, value in os.environ.items() if not name.startswith("DATELOOM_")}


def compose_config(variables):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    with tempfile.NamedTemporaryFile("w") as env:
        env.writelines(f"{name}={value}\n" for name, value in variables.items())
        env.flush()
        return subprocess.run(
            [*compose, "--env-file", env.name, "--file", ROOT / "docker-compose.yml", "config"],
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
        )


class Composed(Server):
    """Only the servers' addresses and the web role's port differ from the file's."""

    def __init__(self, folder, **addresses):
        super().__init__(folder / "homes")
        config = compose_config(REQUIRED)
        assert config.returncode == 0, config.stderr
        self.services, self.addresses = yaml.safe_load(config.stdout)["services"], addresses

    def _enter(self, service, **settings):
        given = self.services[service]["environment"]
        assert self.addresses.keys() <= given.keys()
        self.environment = {
            **OUTSIDE,
            **{name: value for name, value in given.items() if value is not None},
            **self.addresses,
            "DATELOOM_HOME": str(self.home / service),
            **settings,
        }

    def run(self, service):
        self._enter(service)
        self.command(*self.services[service]["command"])

    def up(self, service, *options, **settings):
        self._enter(service, **settings)
        return self.spawn(*self.services[service]["command"], *options)

    def is_healthy(self, service):
        self._enter(service)
        form, *words = self.services[service]["healthcheck"]["test"]
        port = str(urlsplit(self.url).port)
        words = [word.replace("$$", "$").replace("8765", port) for word in words]
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return subprocess.run(command, env=self.environment | {"PATH": path}).returncode == 0
