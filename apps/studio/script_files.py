"""Making tasks of script files: all of them, or none."""

import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, prefixed, refuse_errors
from apps.executors.uploads.options import ENCODINGS, UTF8
from apps.projects.models import Project, User
from apps.projects.names import LONGEST_NAME, clean_name
from apps.studio import tree
from apps.studio.drafts import check_script_text
from apps.studio.models import Folder, Task, Workflow
from apps.studio.specs import Kind
from apps.studio.submit import lock_project
from apps.transactions import writes

EXTENSIONS = {".sql": Kind.SQL, ".py": Kind.PYTHON, ".sh": Kind.SHELL}
MAX_FILES = 1_000
MAX_MEGABYTES = 32
# The `name` of a problem that another encoding may cure is this, and then the file's name.
ENCODING_OF = "encoding:"


@dataclass(frozen=True)
class ScriptFile:
    name: str
    content: bytes
    encoding: str = UTF8


@dataclass(frozen=True)
class Script:
    name: str
    kind: Kind
    text: str


def check_amount(sizes: Sequence[int]) -> None:
    if not sizes:
        raise Refused(_("Choose one or more .sql, .py or .sh files."))
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_MEGABYTES * 2**20:
        raise Refused(too_much())


def too_much() -> str:
    message = _("At most {count} files and {size} MB can be added at once. Add them in parts.")
    return message.format(count=f"{MAX_FILES:,}", size=MAX_MEGABYTES)


def read_scripts(files: Sequence[ScriptFile]) -> list[Script]:
    """Refuses with the problem of every file that has one."""
    scripts, problems = [], []
    for file in files:
        try:
            scripts.append(_read(file))
        except Refused as refusal:
            problems += prefixed(file.name, refusal.problems)
    refuse_errors(problems)
    return scripts


def _read(file: ScriptFile) -> Script:
    path = PurePosixPath(file.name)
    kind = EXTENSIONS.get(path.suffix.lower())
    if kind is None:
        raise Refused(_("Only .sql, .py and .sh files become tasks. Leave this one out."))
    name = clean_name(unicodedata.normalize("NFC", path.stem)[:LONGEST_NAME], "task")
    text = _text_of(file)
    check_script_text(text)
    return Script(name, kind, text)


def _text_of(file: ScriptFile) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(file.content), file.encoding).read()
    except UnicodeError:
        message = _("This is not {encoding} text. Choose the encoding that it was saved in.")
    else:
        if "\0" not in text:
            return text.removeprefix("\ufeff")
        message = _(
            "Read as {encoding}, it holds NUL characters. Choose the encoding that it was saved "
            "in, or save it again as UTF-8."
        )
    message = message.format(encoding=ENCODINGS[file.encoding])
    raise Refused(Problem(message, name=ENCODING_OF + file.name))


@writes
def add_scripts(
    *,
    user: User,
    project: Project,
    scripts: Sequence[Script],
    workflow: Workflow | None,
    folder: Folder | None = None,
) -> list[Task]:
    """Into a workflow, or else each on its own in the folder. A taken name gets a number."""
    lock_project(project.pk)
    taken = tree.names_in(workflow.tasks.all() if workflow else project.workflows.all())
    # So that a number never takes the name of a later file.
    wanted = {script.name for script in scripts}
    tasks = []
    for script in scripts:
        name, kind, text = script.name, script.kind, script.text
        if name in taken:
            name = tree.numbered_name(name, taken | wanted)
        taken.add(name)
        tasks.append(
            tree.create_task(user=user, workflow=workflow, name=name, kind=kind, script=text)
            if workflow
            else tree.create_script(
                user=user, project=project, name=name, kind=kind, script=text, folder=folder
            )
        )
    return tasks
