"""Where a backfill and each of its groups stands, and why."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date

from django.db.models import Case, Min, Q, QuerySet, When
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from apps.backfills.models import Backfill, Group
from apps.backfills.progress import Progress, unsuccessful
from apps.languages import listed
from apps.projects.templatetags.ui import STATE_WORDS, duration, minute_in_zone, relative
from apps.runs.models import Instance, State
from apps.runs.views.operations.reasons import Reasons

# The first of these that some instances hold speaks for them all.
TELLING = (
    State.FAILED,
    State.RUNNING,
    State.QUEUED,
    State.STOPPED,
    State.PAUSED,
    State.BLOCKED,
    State.WAITING,
)
UNRUN_WORDS = {
    "missing": gettext_noop("Missing"),
    "never run": gettext_noop("Never run"),
    "not due": gettext_noop("Not due"),
}
MOST_TELLING_FIRST = Case(
    *(When(state=state, then=rank) for rank, state in enumerate(TELLING)), default=len(TELLING)
)


def telling_state(counts: Mapping[str, int]) -> str:
    return next((state for state in TELLING if counts.get(state)), State.SUCCEEDED).value


def in_order(counts: Mapping[str, int]) -> dict[str, int]:
    return {s.value: counts[s] for s in (State.SUCCEEDED, *TELLING) if counts.get(s)}


def state_word(state: str) -> str:
    """As it stands inside a sentence."""
    return _((STATE_WORDS | UNRUN_WORDS)[state]).lower()


def count_in_words(count: int, state: str) -> str:
    return _("{count:,} {state}").format(count=count, state=state_word(state))


def counts_in_words(counts: Mapping[str, int]) -> str:
    return listed(count_in_words(count, state) for state, count in in_order(counts).items())


def causes(backfill: Backfill) -> QuerySet[Instance]:
    """What needs somebody, less what is only blocked by another instance of its run."""
    stuck = unsuccessful(backfill, State.FAILED, State.STOPPED, State.PAUSED, State.BLOCKED)
    return stuck.filter(~Q(state=State.BLOCKED) | Q(pending=0))


@dataclass
class GroupStanding:
    number: int
    dates: tuple[date, ...]
    state: str
    words: str
    # The heat map's page with the date that it has reached, while it has further to go.
    page: int | None = None


def group_standings(
    backfill: Backfill,
    groups: list[Group],
    progress: Progress,
    page_with: Callable[[date], int | None],
) -> list[GroupStanding]:
    joint = backfill.joint_instance()
    if joint and joint.state != State.SUCCEEDED and not backfill.stopped:
        words = _("One instance for all dates: {state}").format(state=state_word(joint.state))
        every = enumerate(backfill.blueprint.groups, 1)
        return [GroupStanding(number, dates, joint.state, words) for number, dates in every]
    return [
        _standing(backfill, group, progress.groups[group.number], page_with) for group in groups
    ]


def _standing(
    backfill: Backfill, group: Group, counts: Counter[str], page_with: Callable[[date], int | None]
) -> GroupStanding:
    dates = backfill.blueprint.groups[group.number]
    state, has_more = telling_state(counts), group.made < len(dates)
    is_moving = counts[State.RUNNING] or counts[State.QUEUED]
    reached = dates[max(group.made - 1, 0)]
    place = {"made": group.made, "count": len(dates)}
    if backfill.stopped and (has_more or counts):
        state, words = State.STOPPED, _("Stopped at date {made:,} of {count:,}").format(**place)
    elif group.held_at and not is_moving:
        words = _("Held at {date}").format(date=group.held_at)
    elif is_moving:
        state = State.RUNNING
        words = _("At {date}, date {made:,} of {count:,}").format(date=reached, **place)
    elif has_more:
        state = State.PAUSED if backfill.paused else State.WAITING
        words = _("Next is {date}").format(date=dates[group.made])
    else:
        words = counts_in_words(counts) or _("Done")
    page = page_with(group.held_at or reached) if has_more or is_moving else None
    return GroupStanding(group.number + 1, dates, str(state), words, page)


def _failures(progress: Progress, groups: list[Group]) -> str:
    count = progress.failed
    words = ngettext("{count:,} instance failed", "{count:,} instances failed", count)
    tab = "" if count > progress.groups[None][State.FAILED] else "&tab=added"
    failed = format_html('<a href="?troubled=1{}">{}</a>', tab, words.format(count=count))
    held = sum(bool(group.held_at) for group in groups)
    if not held:
        sentence = _("{failed}. Rerun what failed, or mark it succeeded.")
    elif len(groups) == 1:
        sentence = _(
            "{failed}, which holds the later dates. Rerun what failed, or mark it succeeded."
        )
    else:
        sentence = ngettext(
            "{failed}, which holds {count} group. Rerun what failed, or mark it succeeded.",
            "{failed}, which holds {count} groups. Rerun what failed, or mark it succeeded.",
            held,
        )
    return format_html(sentence, failed=failed, count=held)


def why(backfill: Backfill, progress: Progress, groups: list[Group], reasons: Reasons) -> str:
    counts = progress.counts
    if backfill.stopped and progress.unmade:
        return ngettext(
            "It was stopped, before {count:,} instance had begun. Nothing new starts.",
            "It was stopped, before {count:,} instances had begun. Nothing new starts.",
            progress.unmade,
        ).format(count=progress.unmade)
    if backfill.stopped:
        return _("It was stopped. Nothing new starts.")
    if backfill.paused:
        return _("Paused: dates that have begun go on to their end, and no other begins.")
    if backfill.start_at > timezone.now():
        at = minute_in_zone(backfill.start_at, backfill.project.timezone)
        return format_html(
            _("It starts at {time} ({relative})."), time=at, relative=relative(backfill.start_at)
        )
    if progress.failed:
        return _failures(progress, groups)
    if backfill.state == State.SUCCEEDED:
        taken = duration((backfill.finished_at or timezone.now()) - backfill.start_at)
        return _("Finished in {duration}.").format(duration=taken)
    if (joint := backfill.joint_instance()) and joint.state == State.RUNNING:
        return _("One instance is writing all the dates.")
    if counts.get(State.RUNNING):
        return (
            _("Groups run side by side, each one date at a time.")
            if groups[1:]
            else _("It runs one date at a time.")
        )
    for state in (state for state in TELLING if counts.get(state)):
        idle = unsuccessful(backfill, state).filter(project__in=reasons.links.readable)
        if run_id := idle.aggregate(first=Min("run"))["first"]:
            return reasons.of_run(run_id)
    return "" if reasons.health.schedulers else _("No scheduler is running, so no date can begin.")
