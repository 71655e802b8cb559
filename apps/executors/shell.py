"""Shell tasks: bash, failing at the first failing command or pipe stage."""

import re
import shlex
from pathlib import Path

from apps.executors.failure import Failure
from apps.executors.interpreter import Interpreter
from apps.executors.job import Job
from apps.executors.process import Exit, Language, Launch, write_script
from apps.params.shell_values import VARIABLE

# Bash reads this first, as BASH_ENV, so the script keeps its line numbers. `exit` fires no ERR
# trap, so its alias notes the line for the EXIT trap. Braces keep both traps out of `set -x`.
STARTUP = r"""
unset BASH_ENV
read -r _ || exit 1
exec </dev/null
_dateloom_report() {
  [[ -z $2 || ${BASH_SOURCE[1]-} != "$0" ]] || printf '%s\n' "$@" >| REPORT || :
}
trap '{ _dateloom_report $? $LINENO ${#PIPESTATUS[@]} "$BASH_COMMAND"; } 2>/dev/null' ERR
trap '{ _dateloom_report $? "${_dateloom_exit-}" 0 ""; } 2>/dev/null' EXIT
shopt -s expand_aliases
alias exit='_dateloom_exit=$LINENO exit'
shopt -s inherit_errexit 2>/dev/null
set -eE -o pipefail
"""
REPORT = re.compile(r"(\d{1,3})\n(\d{1,9})\n(\d+)\n(.*)\n", re.DOTALL)


def prepare(job: Job, folder: Path, interpreter: Interpreter) -> Launch:
    startup = STARTUP.replace("REPORT", shlex.quote(str(folder / "report"))) + job.prelude
    write_script(folder / "startup.sh", startup)
    # Bash would take the CR of a script saved on Windows as part of each line's last word.
    script = write_script(folder / "script.sh", job.script.replace("\r\n", "\n"))
    return Launch(
        command=["bash", "--norc", script],
        environment={"BASH_ENV": "../startup.sh"},
        read=[],
    )


def explain(job: Job, ended: Exit) -> Failure:
    last_lines = ended.recent_log.strip().splitlines()[-2:]
    # Bash's own complaints: a syntax error, an unknown command, an unset variable.
    complaints = [
        found for text in last_lines if (found := re.match(r"script\.sh: line (\d+): (.*)", text))
    ]
    report = REPORT.fullmatch(ended.report)
    if report and int(report[1]) == ended.code:
        line = int(report[2])
        if report[3] == "0":
            message = f"the script exited with code {ended.code}."
        else:
            # Of a pipeline, bash names only the last stage, which may not be the one that failed.
            is_named = report[3] == "1" and VARIABLE not in report[4]
            command = report[4] if is_named else _written_line(job, line)
            if "\n" in command:
                command = command.partition("\n")[0] + " …"
            message = f"`{command}` failed with exit code {ended.code}."
        if last_lines:
            message += f"\nLast output: {last_lines[-1]}"
        return Failure(message, line)
    if complaints:
        return Failure(f"{complaints[0][2]} (exit code {ended.code})", int(complaints[0][1]))
    last_output = f"\nLast output: {last_lines[-1]}" if last_lines else ""
    return Failure(f"The script's last command ended with exit code {ended.code}.{last_output}")


def _written_line(job: Job, number: int) -> str:
    # A raw value may add lines, and bash counts those too.
    is_in_step = job.as_written and job.as_written.count("\n") == job.script.count("\n")
    text = "".join((job.as_written if is_in_step else job.script).split("\n")[number - 1 : number])
    for stand_in, placeholder in job.stand_ins.items():
        text = text.replace(stand_in, placeholder)
    return text.strip()


LANGUAGE = Language(prepare, explain)
