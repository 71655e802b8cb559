import os
import re
from datetime import UTC, datetime

import pytest

from apps.executors import folders, lifecycle, limits, process_tree
from apps.executors.job import Output, OutputSpec, StopSignal
from apps.params.context import Context
from apps.params.parameter import Parameter
from apps.params.render import render
from apps.params.template import compile_script
from tests.executors.jobs import PROJECT, alive, eventually, run, running, succeed

# Children that leave the session, lose their parent and clear their environment.
SCATTER = """
sleep 600 & echo $!
(setsid env -i sleep 600 >/dev/null 2>&1 & echo $!)
"""


@pytest.mark.parametrize(
    ("kind", "script", "line", "error"),
    [
        ("shell", "true\nls /nope\necho on", 2, "`ls /nope` failed with exit code 2.\nLast output"),
        ("shell", "true\nfalse | cat", 2, "`false | cat` failed with exit code 1."),
        ("shell", "x=$(false; true)", 1, "`x=$(false; true)` failed with exit code 1."),
        ("shell", "f() {\n  false\n}\nf", 2, "`false` failed with exit code 1."),
        ("shell", "false && exit 3\n[ a ] && exit 3", 2, "the script exited with code 3."),
        ("shell", "set +e\nfalse\nexit 1", 3, "the script exited with code 1."),
        ("shell", "trap 'true; exit' EXIT\nfalse", 2, "`false` failed with exit code 1."),
        ("shell", "true\nif then", 2, "syntax error near unexpected token `then'"),
        ("shell", "set -u\necho $x", 2, "x: unbound variable"),
        ("python", "def f():\n    1 / 0\nf()", 2, "ZeroDivisionError: division by zero"),
        ("python", "import json\njson.loads('')", 2, "JSONDecodeError: Expecting value"),
        ("python", "x = 1\nif x", 2, "SyntaxError: expected ':'"),
        ("python", "import sys\nsys.exit(4)", 2, "the script exited with code 4."),
    ],
)
def test_a_failure_names_its_line_and_cause(kind, script, line, error):
    outcome = run(kind, script, prelude="a=1\nb=2\n")
    assert (outcome.state, outcome.error_line) == ("failed", line)
    assert outcome.error.startswith(f"Line {line}: {error}")


@pytest.mark.parametrize(
    ("script", "line", "error", "logged"),
    [
        ("true\nnope '$<v>'", 2, "`nope '$<v>'` failed", "script.sh: line 2: nope: command not"),
        ("echo > ${v}", 1, "`echo > ${v}` failed", "script.sh: line 1: ${v}: ambiguous redirect"),
        ('echo "${v}" )', 1, "syntax error", "script.sh: line 1: syntax error"),
        ('${code}\nfalse "${v}"\ntrue', 3, '`false "${v}"` failed', ""),
    ],
)
def test_a_shell_failure_speaks_of_the_script_as_written(script, line, error, logged):
    rows = [Parameter(name="v", value="a\nb"), Parameter(name="code", value=":\n:", raw=True)]
    rendered = render(compile_script(script, "shell"), rows, {}, Context(datetime.now(UTC), "UTC"))
    given = {"prelude": rendered.prelude, "stand_ins": rendered.stand_ins, "as_written": script}
    outcome = run("shell", rendered.script, **given)
    assert outcome.error.startswith(f"Line {line}: {error}")
    assert logged in outcome.log
    assert not re.search("__dateloom|/script", outcome.log + outcome.error)


def test_a_traceback_shows_only_the_script():
    log = run("python", "print('before')\nraise ValueError('no')").log
    assert log.startswith("before\nTraceback")
    assert 'File "script.py", line 2' in log
    assert "runner" not in log


def test_a_script_that_crashes_says_so():
    assert "signal 11" in run("shell", "ulimit -c 0; kill -SEGV $$").error


def test_a_missing_interpreter_is_named(settings):
    settings.DATELOOM_PYTHON = "/no/such/python"
    assert "/no/such/python does not start" in run("python", "pass").error


def test_windows_line_ends_work_in_shell():
    assert succeed("shell", "if true; then\r\n  echo a\r\nfi\r\n").log == "a\n"


def test_the_environment_is_clean_and_the_scratch_folder_empty_and_removed(monkeypatch):
    monkeypatch.setenv("DATELOOM_SECRET_KEY", "server-only")
    log = succeed("shell", "ls -A; cat; pwd; date +%z; mkdir -p a/b; chmod 0 a; env").log
    scratch, zone, *environment = log.splitlines()
    assert zone == "+0800"
    assert {f"HOME={scratch}", f"TMPDIR={scratch}"} <= set(environment)
    assert "server-only" not in log
    assert not os.path.exists(scratch)


def test_the_prelude_is_seen_but_not_exported():
    script = 'echo "$value"; env | grep -c hidden || true; grep -c hidden /proc/$$/cmdline || true'
    assert succeed("shell", script, prelude="value='hidden one'").log == "hidden one\n0\n0\n"


def test_files_last_and_exist_elsewhere_only_if_mounted(settings, tmp_path):
    succeed("shell", 'echo kept > "$DATELOOM_FILES/note"')
    assert (folders.project_files(PROJECT) / "note").read_text() == "kept\n"
    assert succeed("shell", 'echo "${DATELOOM_FILES-none}"', has_files=False).log == "none\n"
    settings.DATELOOM_MOUNTED_FILES = str(tmp_path)
    succeed("shell", 'echo far > "$DATELOOM_FILES/note"', has_files=False)
    assert (tmp_path / str(PROJECT) / "note").read_text() == "far\n"


def test_stop_ends_the_whole_tree_and_lets_it_clean_up():
    script = f"trap 'echo tidied; exit' TERM{SCATTER}echo ready; wait"
    with running("shell", script, until="ready") as (future, stop, log):
        stop.set()
        assert future.result().state == "stopped"
        assert not any(map(alive, log.split()[:2]))
        assert "tidied" in future.result().log


def test_a_script_that_ignores_term_is_killed(monkeypatch):
    monkeypatch.setattr("apps.executors.process.PROCESS_GRACE_SECONDS", 0.05)
    with running("shell", "trap '' TERM; echo $$; sleep 600", until="\n") as (future, stop, log):
        stop.set()
        assert future.result().state == "stopped"
        assert not alive(log)


def test_a_job_stopped_beforehand_never_starts():
    stop = StopSignal()
    stop.set()
    outcome = run("shell", "echo ran", stop=stop)
    assert (outcome.state, outcome.log) == ("stopped", "")


def test_background_processes_end_with_their_script():
    pids = succeed("shell", SCATTER).log.split()
    assert len(pids) == 2
    assert not any(map(alive, pids))


@pytest.mark.parametrize("brief_seconds", [0, 600])
def test_a_silent_orphan_is_ended_however_brief_its_script(monkeypatch, brief_seconds):
    monkeypatch.setattr(process_tree, "BRIEF_SECONDS", brief_seconds)
    script = "exec >&- 2>&-; (sleep 600 & echo $! > $DATELOOM_FILES/pid)"
    succeed("shell", script)
    assert not alive(succeed("shell", "cat $DATELOOM_FILES/pid").log)


def test_output_through_a_background_filter_is_kept():
    assert succeed("shell", "exec > >(sleep 0.02; tr a b); echo a").log == "b\n"


def test_the_environment_marks_a_tree_too_for_platforms_without_proc():
    script = "env -i sleep 600 & echo $DATELOOM_MARK $$ $!; wait"
    with running("shell", script, until="\n") as (_, _, log):
        mark, *pids = map(int, log.split())
        assert set(process_tree.marked_in_environment(range(mark, mark + 1))) == set(pids)


def test_a_stuck_log_writer_does_not_hold_up_the_timeout():
    def write_log(text):
        eventually(lambda: not alive(text))
        seen.append(text)

    seen = []
    outcome = run("shell", "echo $$; sleep 600", timeout=0.8, write_log=write_log)
    assert (outcome.state, len(seen)) == ("failed", 1)
    assert outcome.error.startswith("Timed out after 0.8 s")


def test_text_that_could_not_be_stored_is_offered_again():
    offers, stop = [], StopSignal()

    def write_log(text):
        offers.append(text)
        if len(offers) == 1:
            raise OSError("disk full")
        stop.set()

    assert run("shell", "echo a; sleep 600", write_log=write_log, stop=stop).log == ""
    assert offers == ["a\n"] * 2


def test_a_long_log_keeps_its_head_and_its_end():
    log = succeed("shell", "echo first; seq 2000000; echo last").log
    assert log.startswith("first\n1\n")
    assert log.endswith("\n2000000\nlast\n")
    assert "bytes were left out" in log
    assert len(log) < limits.LOG_HEAD_BYTES + limits.LOG_TAIL_BYTES + 200


def test_endless_output_can_be_stopped():
    with running("shell", "yes", until="The log is cut here") as (future, stop, _):
        stop.set()
        assert future.result().state == "stopped"


def test_binary_output_becomes_storable_text():
    assert succeed("shell", r"printf 'a\0b\377\xe4'; printf '\xb8\xad'").log == "a\ufffdb\ufffd中"


def test_secrets_are_masked_in_the_log_and_the_error():
    script = "printf hunt; sleep 0.25; echo er2; ls /hunter2"
    outcome = run("shell", script, secrets=["hunter2"])
    assert outcome.log.startswith("******\n")
    assert "`ls /******`" in outcome.error
    assert "hunt" not in outcome.log + outcome.error


def test_variables_come_from_the_output_file():
    script = r"""printf 'a=old\na=x=y\r\n\nb = 2\nempty=\nother=1' > "$DATELOOM_OUTPUT" """
    specs = [OutputSpec(name=name, default="d") for name in ("a", "b", "empty", "absent")]
    assert succeed("shell", script, outputs=specs).outputs == [
        Output("a", "x=y"),
        Output("b", "2"),
        Output("empty", ""),
        Output("absent", "d"),
    ]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("true", "Variable a has no value"),
        ("echo A=1", "it wrote A, and letter case matters"),
        ("echo a=1; echo more", "Line 2 of $DATELOOM_OUTPUT is not name=value"),
        ("echo a=my-hunter2", "Variable a would hold a secret"),
        (r"printf 'a=\377'", "not UTF-8"),
        ("printf a=%060000d 1", "longer than 50,000 characters"),
        ("seq 500000", "larger than 1,000,000 bytes"),
        ('echo a=1 > real; ln -sf "$PWD/real" "$DATELOOM_OUTPUT"', "Variable a has no value"),
        ('rm "$DATELOOM_OUTPUT"; mkfifo "$DATELOOM_OUTPUT"', "Variable a has no value"),
    ],
)
def test_a_bad_variable_fails_its_producer(command, error):
    script = f'{{ {command}; }} >> "$DATELOOM_OUTPUT"'
    outcome = run("shell", script, outputs=[OutputSpec(name="a")], secrets=["hunter2"])
    assert (outcome.state, outcome.outputs) == ("failed", [])
    assert error in outcome.error


def test_jobs_leak_no_descriptors_or_folders():
    succeed("shell", "true")
    before = len(os.listdir("/dev/fd"))
    for script in ("true", "false") * 10:
        run("shell", script)
    assert len(os.listdir("/dev/fd")) <= before
    assert list(lifecycle.worker().scratch.iterdir()) == []
