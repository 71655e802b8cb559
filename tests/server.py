"""Dateloom as users run it: real processes, reached over HTTP. Benchmarks use this too."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

import psutil

MANAGE = [sys.executable, str(Path(__file__).resolve().parents[1] / "manage.py")]
ENDED = ("succeeded", "failed", "stopped", "blocked")
_empty_database = []


def eventually(check, seconds=30, every=0.02):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(every)
    return result


class Server:
    def __init__(self, home, **environment):
        self.home = Path(home)
        self.home.mkdir(parents=True, exist_ok=True)
        own = {"DATELOOM_HOME": str(home), "DATABASE_URL": "", "REDIS_URL": ""}
        self.environment = os.environ | own | environment
        self.processes, self.outputs = [], []
        self.url = self.password = self.token = None

    def command(self, *arguments, check=True):
        return subprocess.run(
            [*MANAGE, *arguments], env=self.environment, capture_output=True, text=True, check=check
        )

    def spawn(self, *arguments):
        """Start a long-running command, and wait until it says that it is running."""
        output = self.home.parent / f"{self.home.name}-{len(self.outputs)}.log"
        with output.open("w") as file:
            process = subprocess.Popen(
                [*MANAGE, *arguments], env=self.environment, stdout=file, stderr=file
            )
        self.processes.append(process)
        self.outputs.append(output)
        eventually(lambda: " is running" in output.read_text() or process.poll() is not None, 90)
        said = output.read_text()
        assert process.poll() is None, said
        if found := re.search(r"Password: (\S+)", said):
            self.password = found[1]
        if found := re.search(r"running at (\S+)", said):
            self.url = found[1]
            self.token = self.token or self.command("token", "admin").stdout.strip()
        return process

    def migrated(self):
        """Copy an empty database, which takes seconds to make, from the first one made."""
        if not _empty_database:
            self.command("migrate")
            _empty_database.append((self.home / "dateloom.db").read_bytes())
        (self.home / "dateloom.db").write_bytes(_empty_database[0])
        return self

    def start(self, *options):
        self.spawn("start", "--port", "0", *options)
        return self

    def stop(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.terminate()
        for process in self.processes:
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self.processes = []

    @property
    def output(self):
        return "".join(path.read_text() for path in self.outputs)

    def call(self, path, body=None, expect=200):
        """GET, or with a body POST, under /api/v1."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=120)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, quote(f"/api/v1{path}", safe="/?=&"), data, headers)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        assert response.status == expect, text
        return json.loads(text) if "json" in response.headers["Content-Type"] else text

    def apply(self, project, *workflows, **fields):
        return self.call("/apply", {"project": project, "workflows": list(workflows), **fields})

    def trigger(self, project, workflow, **body):
        return self.call(f"/projects/{project}/workflows/{workflow}/runs", body)["id"]

    def wait(self, run_id, states=ENDED, seconds=30, every=0.02):
        def reached():
            run = self.call(f"/runs/{run_id}")
            return run if run["state"] in states else None

        return eventually(reached, seconds, every)

    def instances(self, run_id):
        items = self.call(f"/runs/{run_id}/instances?limit=1000")["items"]
        return {item["task"]: item for item in items}


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def descendants_with(process, command):
    """Wait until `command` runs under the process, and return all that does."""

    def found():
        children = psutil.Process(process.pid).children(recursive=True)
        with suppress(psutil.NoSuchProcess):
            return children if any(child.name() == command for child in children) else None

    return eventually(found)
