"""Runs a Shell or Python script as a confined process tree."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from apps.executors import folders, lifecycle, process_tree
from apps.executors.failure import Failure
from apps.executors.halt import Halt
from apps.executors.helper.desk import Desk
from apps.executors.interpreter import Interpreter, user_packages
from apps.executors.job import Job, Outcome
from apps.executors.limits import OUTPUT_FILE_BYTES, PROCESS_GRACE_SECONDS
from apps.executors.log import Log
from apps.executors.masking import Masker
from apps.executors.output_file import read_outputs
from apps.executors.quota import Exceeded, Quota, leave_room_for_the_worker
from apps.executors.removal import remove_own_folder
from apps.executors.sandbox import program_folders, start_confined
from apps.executors.waiting import readable

# For work that the worker does for itself.
NO_PROJECT = 0
PIPE_BYTES = 65_536
# A pause between reads lets output gather, so a flood cannot hog the GIL.
READ_PAUSE_SECONDS = 0.002
LINGER_SECONDS = 0.25
REPORT_BYTES = 100_000
LOCALE = "C.UTF-8" if sys.platform == "linux" else "en_US.UTF-8"
CONFINEMENT_HINT = (
    "\nTasks are confined: they can write to their own folder ($TMPDIR) and to $DATELOOM_FILES. "
    "An admin can allow other folders."
)


@dataclass(frozen=True, slots=True)
class Launch:
    """How to start a script. It must wait for a line on its input, and exit if none comes."""

    command: list[str]
    environment: dict[str, str]
    read: list[Path]
    write: tuple[Path, ...] = ()


@dataclass(frozen=True, slots=True)
class Exit:
    code: int
    # What the script's side wrote to the file `report`.
    report: str
    recent_log: str


@dataclass(frozen=True, slots=True)
class Language:
    prepare: Callable[[Job, Path, Interpreter], Launch]
    explain: Callable[[Job, Exit], Failure]
    # Whether its scripts can call the worker.
    has_desk: bool = False

    def run(
        self,
        job: Job,
        outcome: Outcome,
        log: Log,
        masker: Masker,
        halt: Halt,
        interpreter: Interpreter,
    ) -> None:
        worker = lifecycle.worker()
        mark = worker.new_mark()
        folder = worker.scratch / str(mark - worker.marks.start)
        folder.mkdir()
        log.reword({f"{folder}/script.": "script.", **job.stand_ins})
        try:
            with closing(Desk(job, outcome, masker)) if self.has_desk else nullcontext() as desk:
                launch = self.prepare(job, folder, interpreter)
                began = time.monotonic()
                process = _start(job, launch, interpreter, folder, mark, desk)
                code = _run_tree(process, began, mark, log, halt, desk)
            log.close()
            if code:
                raise self._failure(job, code, folder, log, halt)
            if job.outputs:
                content = _read_back(folder / "output", OUTPUT_FILE_BYTES + 1)
                given = desk.outputs if desk else {}
                outcome.outputs = read_outputs(content, job.outputs, masker, given)
        finally:
            remove_own_folder(folder)

    def _failure(self, job: Job, code: int, folder: Path, log: Log, halt: Halt) -> Failure:
        if code == -signal.SIGKILL:
            halt.check_lease()
            return Failure("The script was killed (SIGKILL). It may have run out of memory.")
        if code < 0:
            return Failure(f"The script was ended by signal {-code}: {signal.strsignal(-code)}.")
        report = _read_back(folder / "report", REPORT_BYTES).decode(errors="replace")
        failure = self.explain(job, Exit(code, report, log.recent))
        message = f"Line {failure.line}: {failure}" if failure.line else str(failure)
        if "Permission denied" in message and lifecycle.confined():
            message += CONFINEMENT_HINT
        return Failure(message, failure.line)


def write_script(path: Path, text: str) -> str:
    path.write_bytes(text.encode(errors="replace"))
    return str(path)


def _run_tree(
    process: subprocess.Popen[bytes],
    began: float,
    mark: int,
    log: Log,
    halt: Halt,
    desk: Desk | None,
) -> int:
    """Return the script's exit code, once none of its processes is left."""
    with ExitStack() as cleanup:
        cleanup.enter_context(process)
        assert process.stdin and process.stdout
        cleanup.callback(process.kill)
        output = process.stdout.fileno()
        os.set_blocking(output, False)
        cleanup.callback(_end_tree, range(mark, mark + 1), process.pid, began, output, log)
        exited = _exit_bell(process)
        cleanup.callback(os.close, exited)
        with suppress(ProcessLookupError, BrokenPipeError):
            process_tree.set_mark(process.pid, mark)
            leave_room_for_the_worker(process.pid)
            halt.check()
            process.stdin.write(b"\n")
        process.stdin.close()

        watched = [exited, output]
        quota = Quota(mark)
        wait = partial(desk.wait, halt) if desk else halt.wait
        while exited not in (ready := wait(watched, quota.seconds_to_look())):
            if reason := halt.due():
                raise reason
            try:
                quota.check()
            except Exceeded:
                # With no grace, in which it would grow. Its group goes in one step, forks and all.
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                process_tree.kill_all(range(mark, mark + 1))
                raise
            if output in ready:
                if _copy(output, log) == b"":
                    watched.remove(output)
                halt.wait([exited], READ_PAUSE_SECONDS)
        # Something like `exec > >(tee log)` is still at work for a moment after its script.
        patience = time.monotonic() + LINGER_SECONDS
        while time.monotonic() < patience and not halt.due() and _copy(output, log) != b"":
            halt.wait([output], patience - time.monotonic())
        return process.wait()


def _start(
    job: Job, launch: Launch, interpreter: Interpreter, folder: Path, mark: int, desk: Desk | None
) -> subprocess.Popen[bytes]:
    scratch = folder / "scratch"
    scratch.mkdir()
    find_files = folders.project_files if job.has_files else folders.mounted_files
    files = None if job.project_id == NO_PROJECT else find_files(job.project_id)
    named = interpreter.environment
    path = os.pathsep.join([os.path.dirname(interpreter.executable), *program_folders()])
    environment = {
        "PATH": path,
        # Without it, bash looks up the account at every start.
        "SHELL": _program("bash", path),
        "HOME": str(scratch),
        "TMPDIR": str(scratch),
        "LANG": LOCALE,
        "TZ": job.timezone,
        "PYTHONUNBUFFERED": "1",
        "DATELOOM_OUTPUT": write_script(folder / "output", ""),
        process_tree.MARK_VARIABLE: str(mark),
        **({"DATELOOM_FILES": str(files)} if files else {}),
        **({"VIRTUAL_ENV": str(named)} if named else user_packages()),
        **launch.environment,
        **(desk.environment if desk else {}),
    }
    return start_confined(
        launch.command,
        interpreter,
        read=[*launch.read, named] if named else launch.read,
        write=[folder, *launch.write, *([files] if files else [])],
        executable=_program(launch.command[0], path),
        cwd=scratch,
        env=environment,
        pass_fds=[desk.rope.fileno()] if desk else [],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


@lru_cache
def _program(name: str, path: str) -> str:
    return shutil.which(name, path=path) or name


def _exit_bell(process: subprocess.Popen[bytes]) -> int:
    """A descriptor that turns readable when the process exits, on any platform."""
    if hasattr(os, "pidfd_open"):
        with suppress(OSError):
            return os.pidfd_open(process.pid)
    bell, rope = os.pipe()

    def ring() -> None:
        process.wait()
        os.close(rope)

    threading.Thread(target=ring, name="reap", daemon=True).start()
    return bell


def _copy(output: int, log: Log) -> bytes | None:
    """Move some output to the log. None means that there is none yet; empty, that it ended."""
    try:
        data = os.read(output, PIPE_BYTES)
    except BlockingIOError:
        return None
    log.write(data)
    return data


def _end_tree(marks: range, first_pid: int, began: float, output: int, log: Log) -> None:
    is_gone = process_tree.surely_gone(marks, first_pid, began)
    if not is_gone and (pids := process_tree.marked(marks)):
        process_tree.send(pids, signal.SIGTERM)
        process_tree.send(pids, signal.SIGCONT)
        patience = time.monotonic() + PROCESS_GRACE_SECONDS
        while process_tree.marked(marks) and time.monotonic() < patience:
            _copy(output, log)
            readable([], 0.005)
        process_tree.kill_all(marks)
    # Bounded by the largest pipe, in case something that is not ours still writes to it.
    for _ in range(16):
        if not _copy(output, log):
            break


def _read_back(path: Path, limit: int) -> bytes:
    """Read a file that the script controlled, and may have swapped for a link or a pipe."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        return os.read(descriptor, limit) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
    finally:
        os.close(descriptor)
