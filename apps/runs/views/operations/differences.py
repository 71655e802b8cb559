"""What a rerun with the latest version and today's values would do differently."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from uuid import UUID

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from apps.languages import listed
from apps.params.parameter import MASK, Parameter
from apps.params.value_parts import parse_value
from apps.projects.parameters import by_name, global_scope
from apps.runs import slots
from apps.runs.models import Instance, Run, Trigger
from apps.runs.snapshots import load_snapshot
from apps.runs.views.history.differences import setting_word
from apps.studio.models import Code, Version, Workflow
from apps.studio.plans import Node, Plan, load_plan
from apps.studio.views.settings.line_difference import changed_lines

# Past these, a change is named without its lines.
MAX_SCRIPTS = 20
MAX_DIFF_LINES = 300
UNSET = gettext_noop("(not set)")
FLAGS = (
    gettext_noop("constant"),
    gettext_noop("raw"),
    gettext_noop("ignore"),
    gettext_noop("inherited"),
)


@dataclass(frozen=True)
class Difference:
    subject: str
    before: str = ""
    after: str = ""
    # Of a script: (added, removed, gap or nothing, and the line).
    lines: tuple[tuple[str, str], ...] = ()


def _shown(parameter: Parameter | None) -> str:
    if parameter is None:
        return _(UNSET)
    flags = [_(flag) for flag in FLAGS if getattr(parameter, flag)]
    flags += [] if parameter.type == "VARCHAR" else [parameter.type]
    value = MASK if parameter.secret_id else parameter.value
    text = _("(no value)") if value is None else value or _("(empty)")
    return f"{text} ({listed(flags)})" if flags else text


def _parameters(
    scope: str, old: Mapping[str, Parameter], new: Mapping[str, Parameter]
) -> Iterator[Difference]:
    for name in sorted(old.keys() | new.keys()):
        before, after = _shown(old.get(name)), _shown(new.get(name))
        if before != after:
            yield Difference(f"{scope} {name}", before, after)
        elif name in old and name in new and old[name].secret_id != new[name].secret_id:
            yield Difference(f"{scope} {name}", before, _("another secret"))


def _script(subject: str, old: str, new: str) -> Difference:
    scripts = dict(Code.objects.filter(pk__in=(old, new)).values_list("pk", "script"))
    signs = {"added": "+", "removed": "-", "same": " ", "gap": ""}
    changed = changed_lines(scripts[old], scripts[new])
    lines = [(line.mark, signs[line.mark] + line.text) for line in changed]
    if len(lines) > MAX_DIFF_LINES:
        lines[MAX_DIFF_LINES:] = [
            ("gap", _("⋯ and {count:,} more lines").format(count=len(lines) - MAX_DIFF_LINES))
        ]
    return Difference(subject, _("as it was"), _("changed"), tuple(lines))


def _setting(value: object) -> str:
    return _(UNSET) if value is None else json.dumps(value, ensure_ascii=False).strip('"')


def _settings(name: str, old: Node, new: Node, plans: tuple[Plan, Plan]) -> Iterator[Difference]:
    before, after = old.settings.model_dump(mode="json"), new.settings.model_dump(mode="json")
    for key in before:
        if key != "after" and before[key] != after[key]:
            label = setting_word(key.removesuffix("_id"))
            yield Difference(f"{name}: {label}", _setting(before[key]), _setting(after[key]))
    if before["after"] != after["after"]:
        was, now = (_upstream(plan, node) for plan, node in zip(plans, (old, new), strict=True))
        yield Difference(
            _("{name}: upstream").format(name=name),
            was,
            now if now != was else _("{names}, changed").format(names=now),
        )


def _upstream(plan: Plan, node: Node) -> str:
    names = [plan.nodes[parent].name for parent in node.parents]
    names += (
        [_("slots of {count} more").format(count=len(node.slot_edges))] if node.slot_edges else []
    )
    return listed(names) or _("none")


def _plans(old: Plan, new: Plan, prefix: str) -> Iterator[Difference]:
    if old.settings.timezone != new.settings.timezone:
        yield Difference(prefix + _("Time zone"), old.settings.timezone, new.settings.timezone)
    scopes = (by_name(old.settings.params), by_name(new.settings.params))
    yield from _parameters(prefix + _("Workflow parameter"), *scopes)
    values = (
        {name: Parameter(name=name, value=value) for name, value in schedule.values.items()}
        if (schedule := plan.settings.schedule)
        else {}
        for plan in (old, new)
    )
    yield from _parameters(prefix + _("The schedule's value of"), *values)
    scripts = 0
    for task_id in dict.fromkeys((*new.order, *old.order)):
        was, now = old.nodes.get(task_id), new.nodes.get(task_id)
        if was is None:
            yield Difference(f"{prefix}{new.nodes[task_id].name}", _("absent"), _("added"))
        elif now is None:
            yield Difference(f"{prefix}{was.name}", _("present"), _("removed"))
        elif was.digest != now.digest:
            name = f"{prefix}{now.name}"
            if was.name != now.name:
                yield Difference(_("{name}: name").format(name=name), was.name, now.name)
            if was.code != now.code:
                scripts += 1
                if scripts <= MAX_SCRIPTS:
                    yield _script(_("{name}: script").format(name=name), was.code, now.code)
                else:
                    yield Difference(
                        _("{name}: script").format(name=name), _("as it was"), _("changed")
                    )
            yield from _parameters(
                _("{name}: parameter").format(name=name), by_name(was.params), by_name(now.params)
            )
            yield from _settings(name, was, now, (old, new))


def _versions(old: UUID, new: UUID | None, prefix: str = "") -> list[Difference]:
    if new is None or old == new:
        return []
    numbers = dict(Version.objects.filter(pk__in=(old, new)).values_list("pk", "number"))
    version = Difference(prefix + _("Version"), str(numbers[old]), str(numbers[new]))
    return [version, *_plans(load_plan(old), load_plan(new), prefix)]


def _globals_read(plan: Plan, globals_: Mapping[str, Parameter]) -> Iterator[str]:
    """Names that reach the global scope, directly or from inside another value."""
    outer = by_name(plan.settings.params)
    for node in plan.nodes.values():
        own = {row.name: row for row in node.rows if not row.inherited}
        variables = {name: Parameter(name=name) for name in node.producers}
        scopes = (own, variables, outer, globals_)
        pending, seen = [(row.name, 0) for row in node.rows if not row.ignore], set()
        while pending:
            name, start = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            level = next((n for n in range(start, 3) if name in scopes[n]), 3)
            if level == 3:
                yield name
            if winner := scopes[level].get(name):
                # A value looks outwards from its own scope, or for its own name from the next.
                pending += [(other, level + (other == name)) for other in _references(winner)]


def _references(parameter: Parameter) -> list[str]:
    parsed = parse_value(parameter.value or "", constant=parameter.constant)
    return [part.reference for part in parsed.parts if part.reference]


def _kept_variables(run: Run, instance: Instance) -> Iterator[Difference]:
    node = run.plan.nodes[instance.task_id]
    windows = slots.needed(run, instance.task_id, node) if node.slot_edges else {}
    periods = {task.pk: [tick.period for tick in ticks] for task, ticks in windows.items()}
    for kept in instance.kept_variables:
        producer = node.producers.get(kept["name"], 0)
        window = [run.period] if producer in run.plan.nodes else periods.get(producer, [])
        for slot in slots.stored(producer, window) if len(window) == 1 else ():
            for output in slot.outputs:
                if output["name"] == kept["name"] and output["value"] != kept.get("value"):
                    subject = _("{task}: variable {name}").format(
                        task=instance.name, name=kept["name"]
                    )
                    yield Difference(subject, kept.get("value", ""), output["value"])


class Differences:
    """Runs that share a version and a snapshot are compared once."""

    def __init__(self) -> None:
        self._static = cache(self._compare)
        self._globals = cache(global_scope)

    def of(self, run: Run, instances: Sequence[Instance]) -> list[Difference]:
        latest = run.workflow.version_id
        if run.origin == Trigger.TEMPORARY or latest is None or run.workflow.deleted_at:
            return []
        found = list(self._static(run.project_id, run.version_id, run.snapshot_id, latest))
        for instance in instances:
            if instance.kept_variables:
                found += _kept_variables(run, instance)
        return found

    def _compare(self, project_id: int, own: UUID, snapshot: str, latest: UUID) -> list[Difference]:
        frozen = load_snapshot(snapshot)
        found, versions = _versions(own, latest), {own, latest}
        children = Workflow.objects.filter(pk__in=frozen.versions, deleted_at=None).order_by("name")
        for pk, name, version in children.values_list("pk", "name", "version"):
            found += _versions(
                frozen.versions[pk], version, (_("Sub-workflow {name} ·").format(name=name) + " ")
            )
            versions |= {frozen.versions[pk], version or own}
        scopes = (frozen.globals.get(project_id, {}), self._globals(project_id))
        if scopes[0] != scopes[1]:
            read = {n for v in versions for s in scopes for n in _globals_read(load_plan(v), s)}
            used = ({name: scope[name] for name in read & scope.keys()} for scope in scopes)
            found += _parameters(_("Global parameter"), *used)
        return found
