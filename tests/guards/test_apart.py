"""An ordinary task, on a real server, tries each thing that it is promised not to reach."""

import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from apps.executors import landlock
from tests import server as servers
from tests.engine import flow, shell, sql
from tests.guards.conftest import SMALL_LIMITS
from tests.server import Server, eventually

CODE = Path(servers.MANAGE[1]).parent
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SYSTEM_PYTHON = f"/usr/bin/python3.{sys.version_info.minor}"
# Nothing here changes what it gets hold of, should it get hold of it.
TRIES = """
import json, os, resource, socket

def connect(path):
    os.chdir(os.path.dirname(path))
    socket.socket(socket.AF_UNIX).connect("socket")

acts = {
    "read": lambda path: os.close(os.open(path, os.O_RDONLY)),
    "write": lambda path: os.close(os.open(path, os.O_WRONLY)),
    "add to": lambda path: os.close(os.open(path, os.O_TMPFILE | os.O_WRONLY)),
    "link": lambda path: os.link(path, os.environ["TMPDIR"] + "/link"),
    "connect": connect,
    "signal": lambda pid: os.kill(pid, 0),
    "limit": lambda pid: resource.prlimit(
        pid, resource.RLIMIT_CORE, resource.prlimit(pid, resource.RLIMIT_CORE)
    ),
}
for act, target in json.loads(%r):
    try:
        acts[act](target)
        print("allowed to", act, target)
    except OSError as error:
        if error.errno not in (1, 13, 18):
            raise
print("settings:", [name for name in os.environ if name.endswith(("_URL", "_HOME", "_MB"))])
print([line.split()[1] for line in open("/proc/self/status") if line.startswith("CapEff")])
"""


def can_change_account():
    return (
        os.geteuid() == 0
        and shutil.which("setpriv")
        and not subprocess.run(
            [*AS_NOBODY, "test", "-x", SYSTEM_PYTHON, "-a", "-r", pytest.__file__], check=False
        ).returncode
    )


@pytest.fixture
def unprivileged(monkeypatch):
    """An ordinary account's install. It owns its code and interpreter, so only we protect them."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        [packages] = folder.glob("venv/lib/*/site-packages")
        (packages / "ours.pth").write_text("\n".join(site.getsitepackages()))
        code = folder / "code"
        for part in ("apps", "config", "static", "templates"):
            shutil.copytree(CODE / part, code / part)
        shutil.copy(CODE / "manage.py", code)
        server = Server(folder / "home", HOME=name, **SMALL_LIMITS)
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, 65534, 65534)
        python = folder / "venv/bin/python"
        monkeypatch.setattr(servers, "MANAGE", [*AS_NOBODY, python, code / "manage.py"])
        try:
            yield server.start()
        finally:
            server.stop()


def forbidden(server, neighbour):
    home, process = server.home, psutil.Process(server.processes[0].pid)
    code = Path(process.cmdline()[1]).parent
    [gateway] = [path.parent for path in home.glob("warehouses/*/warehouse.duckdb")]
    [kept] = home.glob("files/*/kept")
    (home / "environments").mkdir(exist_ok=True)
    files = [
        *(home / name for name in ("dateloom.db", "dateloom.db-wal", "keys/secret")),
        *(home / "keys/encryption", kept, neighbour.parent / "script.sh"),
        *(gateway / "token", gateway / "warehouse.duckdb", code / "config/settings.py"),
    ]
    folders = [home, home / "environments", kept.parent, neighbour, gateway / "staging"]
    prefix = Path(process.cmdline()[0]).parents[1]
    pids = [each.pid for each in (process, *process.children(recursive=True))]
    tries = [(act, path) for path in files for act in ("read", "write", "link")]
    tries += [(act, path) for path in folders for act in ("read", "add to")]
    tries += [("add to", path) for path in (code, code / "apps", prefix, *site.getsitepackages())]
    tries += [("write", code / "apps/executors/python_runner.py")]
    tries += [("read", f"/proc/{pid}/{name}") for pid in pids for name in ("environ", "mem")]
    tries += [("write", f"/proc/{pid}/oom_score_adj") for pid in pids]
    tries += [("limit", pid) for pid in pids]
    if landlock.abi_version() >= landlock.SCOPES_SINCE:
        tries += [("signal", pid) for pid in pids]
    if landlock.abi_version() >= max(landlock.RIGHTS_SINCE):
        tries += [("connect", gateway / "socket")]
    return tries, kept


@pytest.mark.parametrize("account", ["capped", *["unprivileged"] * bool(can_change_account())])
def test_a_task_reaches_nothing_that_is_not_its_own(account, request):
    server = request.getfixturevalue(account)
    waits = 'sleep 60 & echo "$PWD" > "$DATELOOM_FILES/kept"; wait'
    server.apply("other", flow("w", sql("a", "select 1"), shell("b", waits, after=["a"])))
    other_run = server.trigger("other", "w")
    scratch = eventually(lambda: "".join(map(Path.read_text, server.home.glob("files/*/kept"))))
    tries, kept = forbidden(server, Path(scratch.strip()))

    script = TRIES % json.dumps(tries, default=str)
    reads = sql("sql", f"select * from read_text('{kept}')")
    holds = shell("memory", """python -c 'import time; x = b"x" * 120 * 2**20; time.sleep(30)'""")
    tasks = {"name": "tries", "kind": "python", "script": script}, reads, holds
    server.apply("own", flow("w", *tasks))
    run = server.trigger("own", "w")
    server.wait(run)
    found = server.instances(run)
    log = server.call(f"/instances/{found['tries']['id']}/log")
    assert log == "settings: []\n['0000000000000000']\n"
    assert "Permission" in server.call(f"/instances/{found['sql']['id']}")["error"]
    assert "100 MB of memory" in server.call(f"/instances/{found['memory']['id']}")["error"]
    server.call(f"/runs/{other_run}/stop", {})
    assert server.wait(other_run)["state"] == "stopped"
