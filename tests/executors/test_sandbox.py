import os

import pytest

from apps.executors import folders, landlock, lifecycle
from tests.executors.jobs import PROJECT, rows, run, running, succeed


def refused(script):
    """Where the platform cannot confine, everything is allowed, and `confined` must say so."""
    return (run("shell", script).state == "failed") == lifecycle.confined()


@pytest.mark.parametrize(
    "script",
    [
        "cat {home}/keys/encryption",
        "ls {home}",
        "touch {home}/planted",
        "ls {other_files}",
        "cat {warehouse}/token",
        "cat {code}/manage.py",
        ": >> {code}/apps/executors/python_runner.py",
        "ln -s {home}/keys/encryption link; cat link",
    ],
)
def test_dateloom_is_out_of_reach(script, settings):
    rows("select 1")
    places = {
        "home": settings.DATELOOM_HOME,
        "code": settings.BASE_DIR,
        "other_files": folders.project_files(PROJECT + 1),
        "warehouse": folders.warehouse(PROJECT),
    }
    assert refused(f"({script.format(**places)}) > /dev/null")


def test_the_server_process_is_out_of_reach():
    assert refused(f"head -c 1 /proc/{os.getpid()}/environ > /dev/null")
    signalled = run("shell", f"kill -0 {os.getpid()}").state == "succeeded"
    assert signalled == (landlock.abi_version() < landlock.SCOPES_SINCE)


def test_another_tasks_scratch_folder_is_out_of_reach():
    with running("shell", "pwd; sleep 600", until="\n") as (_, _, scratch):
        assert refused(f"ls {scratch}")


def test_an_allowed_folder_does_not_open_what_is_hidden_inside_it(settings, tmp_path):
    for name in ("code", "data"):
        (tmp_path / name).mkdir()
    (tmp_path / "code/.env").write_text("KEY=1")
    (tmp_path / "code/manage.py").touch()
    settings.BASE_DIR = tmp_path / "code"
    settings.DATELOOM_TASK_WRITE = [str(tmp_path)]
    succeed("shell", f"echo 1 > {tmp_path}/data/new")
    assert refused(f"cat {tmp_path}/code/.env")
    assert refused(f"touch {tmp_path}/code/new.py")


def test_a_folder_can_be_allowed_for_reading_only(settings, tmp_path):
    (tmp_path / "input").write_text("1")
    settings.DATELOOM_TASK_READ = [str(tmp_path)]
    assert succeed("shell", f"cat {tmp_path}/input").log == "1"
    assert refused(f"touch {tmp_path}/new")


def test_ordinary_shell_works():
    script = """
        file=$(mktemp); echo a > "$file"; mv "$file" "$DATELOOM_FILES/moved"
        diff <(echo a) "$DATELOOM_FILES/moved" > /dev/null
        head -c 1 /dev/urandom | wc -c > /dev/stderr
        printf '#!/bin/sh\necho own' > tool; chmod +x tool; ./tool
        python -c 'import duckdb'
    """
    assert succeed("shell", script).log.split() == ["1", "own"]


def test_ordinary_python_works():
    script = """
import multiprocessing, socket, sqlite3, ssl, tempfile, zoneinfo

def double(n):
    return 2 * n

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(double, [1, 2]))
    with socket.create_server(("127.0.0.1", 0)) as server, tempfile.TemporaryFile():
        socket.create_connection(("localhost", server.getsockname()[1])).close()
"""
    assert succeed("python", script).log == "[2, 4]\n"


def test_where_nothing_can_confine_them_a_second_authors_scripts_are_refused(
    monkeypatch, settings, project, people
):
    monkeypatch.setattr(landlock, "abi_version", lambda: 0)
    project.members.filter(user=people["admin"]).update(user=people["root"])
    outcome = run("shell", "echo ran", project_id=project.pk)
    assert (outcome.state, outcome.log) == ("failed", "")
    assert "developer, who is not a site admin" in outcome.error
    assert "DATELOOM_ALLOW_UNCONFINED" in outcome.error
    assert rows("select 1") == [[1]]

    settings.DATELOOM_ALLOW_UNCONFINED = True
    assert succeed("shell", "echo ran", project_id=project.pk).log == "ran\n"
    settings.DATELOOM_ALLOW_UNCONFINED = False
    project.members.filter(user=people["developer"]).delete()
    assert succeed("shell", "echo ran", project_id=project.pk).log == "ran\n"


def test_a_task_sets_its_own_limits_but_keeps_its_mark():
    assert succeed("shell", "ulimit -n 99; ulimit -n").log == "99\n"
    assert refused("ulimit -S -x 5")


def test_mounted_files_stay_apart_inside_an_allowed_folder(settings, tmp_path):
    (tmp_path / "files/7").mkdir(parents=True)
    settings.DATELOOM_MOUNTED_FILES = str(tmp_path / "files")
    settings.DATELOOM_TASK_WRITE = [str(tmp_path)]
    succeed("shell", 'touch "$DATELOOM_FILES/own"', has_files=False)
    assert refused(f"ls {tmp_path}/files/7")


def test_an_allowed_folder_does_not_let_a_task_change_what_the_server_imports(
    settings, tmp_path, monkeypatch
):
    (tmp_path / "packages").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "packages")
    settings.DATELOOM_TASK_WRITE = [str(tmp_path)]
    assert refused(f"touch {tmp_path}/packages/new.py")
