"""The dialog that makes tasks of script files."""

from textwrap import shorten

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from apps.errors import Problem, Refused
from apps.executors.uploads.options import ENCODINGS, UTF8
from apps.projects.access import load_project, signed_in
from apps.projects.models import Role
from apps.projects.views.responses import posted, toast
from apps.studio import script_files
from apps.studio.models import Task
from apps.studio.script_files import ENCODING_OF, Script, ScriptFile
from apps.studio.views.ide.places import PlaceForm, changed

MOST_NAMED = 5


def add_files(request: HttpRequest, project: str) -> HttpResponse:
    found, user = load_project(request.user, project, Role.DEVELOPER), signed_in(request)
    form = PlaceForm(found, posted(request), initial=request.GET.dict())
    uploads = request.FILES.getlist("files")
    chosen = {
        str(upload.name): encoding
        for upload in uploads
        if (encoding := request.POST.get(f"{ENCODING_OF}{upload.name}", "")) in ENCODINGS
    }
    problems: list[Problem] = []
    if form.is_valid():
        try:
            script_files.check_amount([upload.size or 0 for upload in uploads])
            scripts = script_files.read_scripts(
                [
                    ScriptFile(str(upload.name), upload.read(), chosen.get(str(upload.name), UTF8))
                    for upload in uploads
                ]
            )
            tasks = script_files.add_scripts(
                user=user, project=found, scripts=scripts, **form.cleaned_data
            )
            return toast(changed(tasks[0]), _outcome(scripts, tasks))
        except Refused as refusal:
            problems = refusal.problems
    unread = [p.name.removeprefix(ENCODING_OF) for p in problems if p.name.startswith(ENCODING_OF)]
    context = {
        "form": form,
        "problems": problems,
        "asked": (dict.fromkeys(unread, UTF8) | chosen).items(),
        "encodings": ENCODINGS,
        "extensions": ",".join(script_files.EXTENSIONS),
        "max_files": script_files.MAX_FILES,
        "max_megabytes": script_files.MAX_MEGABYTES,
        "too_much": script_files.too_much(),
    }
    status = 422 if problems or form.errors else 200
    return render(request, "ide/_add_files.html", context, status=status)


def _outcome(scripts: list[Script], tasks: list[Task]) -> str:
    count = len(tasks)
    lines = [ngettext("Made {count} task.", "Made {count} tasks.", count).format(count=count)]
    renamed = [
        _("The name {wanted} was taken, so it is {name}.").format(wanted=s.name, name=task.name)
        for s, task in zip(scripts, tasks, strict=True)
        if s.name != task.name
    ]
    if len(renamed) > MOST_NAMED:
        renamed = [_("{count} names were taken, so each got a number.").format(count=len(renamed))]
    if empty := [task.name for task in tasks if not task.script.strip()]:
        lines.append(_("These were empty: {names}.").format(names=shorten(", ".join(empty), 200)))
    return "\n".join(lines + renamed)
