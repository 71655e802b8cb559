"""Python tasks: a fresh interpreter for each script."""

from pathlib import Path

from apps.executors.failure import Failure
from apps.executors.interpreter import Interpreter
from apps.executors.job import Job
from apps.executors.process import Exit, Language, Launch, write_script

RUNNER = Path(__file__).with_name("python_runner.py")
MODULES = Path(__file__).parent / "helper" / "path"


def prepare(job: Job, folder: Path, interpreter: Interpreter) -> Launch:
    script = write_script(folder / "script.py", job.script)
    command = [
        interpreter.executable,
        str(RUNNER),
        script,
        str(folder / "report"),
        str(MODULES),
    ]
    return Launch(command, environment={}, read=[RUNNER, MODULES])


def explain(job: Job, ended: Exit) -> Failure:
    line, _, message = ended.report.partition("\n")
    if not (message and line.isdecimal()):
        return Failure(f"The script exited with code {ended.code}.")
    return Failure(message, int(line) or None)


LANGUAGE = Language(prepare, explain, has_desk=True)
