"""Which partitions older logic wrote, and which fields a backfill of them must take. Pure."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date

from django.utils.translation import gettext as _

from apps.documents import Document
from apps.errors import Problem, Refused


class FieldLogic(Document):
    own: str
    # A metric's: the name and digest of each, and its fact table and period.
    atomic_metric: tuple[str, str] | None = None
    business_filter: tuple[str, str] | None = None
    unit: tuple[str, str] | None = None
    # Earlier fields that its expression may read, as DuckDB allows.
    reads: tuple[str, ...] = ()

    @property
    def digests(self) -> tuple[str, ...]:
        """Without the names, since a rename changes no value."""
        shared = (self.atomic_metric, self.business_filter)
        return (self.own, *(each[1] if each else "" for each in shared))


class Logic(Document):
    """Of a definition, or of a partition: then each field's is that which last wrote it."""

    key: str
    source: str
    # Without those of the key.
    fields: dict[str, FieldLogic]
    # The fields that the filter may read.
    filter_reads: tuple[str, ...] = ()

    def overlaid(self, new: "Logic", names: Collection[str]) -> "Logic":
        """A partition's, after `new` has written these fields of it."""
        written = {name: new.fields[name] for name in names}
        return self.model_copy(update={"fields": self.fields | written})


@dataclass(frozen=True)
class Stale:
    fields: tuple[str, ...]
    # Why only the whole table can mend it; empty if its fields can.
    whole_only: str = ""


@dataclass(frozen=True)
class Tick:
    ticked: bool
    locked: bool
    changed: bool
    reason: str = ""


def staleness(current: Logic, written: Logic) -> Stale | None:
    if written.key != current.key:
        return Stale(tuple(current.fields), _("The key has changed."))
    altered: set[str] = set()
    for name, field in current.fields.items():
        old = written.fields.get(name)
        if (old and old.digests != field.digests) or altered.intersection(field.reads):
            altered.add(name)
    if written.source != current.source or altered.intersection(current.filter_reads):
        return Stale(tuple(current.fields), _("The source has changed."))
    changed = tuple(n for n in current.fields if n in altered or n not in written.fields)
    return Stale(changed) if changed else None


def stale_partitions(current: Logic, partitions: Mapping[date, Logic]) -> dict[date, Stale]:
    return {day: stale for day, old in partitions.items() if (stale := staleness(current, old))}


class Choices:
    """The choice of fields for a backfill. `written` are those of its partitions that exist."""

    def __init__(self, current: Logic, written: Iterable[Logic]) -> None:
        self.fields, self._written = current.fields, list(written)
        stale = [found for old in self._written if (found := staleness(current, old))]
        self.changed = {name for each in stale for name in each.fields}
        self.whole_only = next((each.whole_only for each in stale if each.whole_only), "")

    def ticks(self, chosen: Collection[str]) -> dict[str, Tick]:
        """Every field that can be chosen, given those that the user ticked."""
        reasons = {
            name: _("Its logic has changed.")
            for name, field in self.fields.items()
            if name in self.changed and not field.unit
        }
        frontier = [name for name in self.fields if name in chosen]
        ticked = {*frontier, *reasons}
        for name in frontier:
            for other, reason in self._companions(name):
                if other not in ticked:
                    ticked.add(other)
                    reasons[other] = reason
                    frontier.append(other)
        return {
            name: Tick(name in ticked, name in reasons, name in self.changed, reasons.get(name, ""))
            for name in self.fields
        }

    def refuse_if_whole_only(self) -> None:
        if self.whole_only:
            message = _("{cause} Backfill the whole table instead of chosen fields.")
            raise Refused(Problem(message.format(cause=self.whole_only), name="fields"))

    def settle(self, chosen: Collection[str]) -> tuple[str, ...]:
        """The fields to write when these are asked for."""
        self.refuse_if_whole_only()
        refuse_unknown(chosen, self.fields)
        if not (names := tuple(name for name, tick in self.ticks(chosen).items() if tick.ticked)):
            raise Refused(Problem(_("Choose a field, or the whole table."), name="fields"))
        return names

    def _companions(self, name: str) -> Iterator[tuple[str, str]]:
        field = self.fields[name]
        shares = {
            "business_filter": _("It shares the changed business filter {shared} with {name}."),
            "atomic_metric": _("It shares the changed atomic metric {shared} with {name}."),
        }
        for part, words in shares.items():
            if (shared := getattr(field, part)) and self._has_changed(part, *shared):
                for other, its in self.fields.items():
                    if getattr(its, part) == shared:
                        yield other, words.format(shared=shared[0], name=name)
        for other, its in self.fields.items():
            if field.unit and its.unit == field.unit and other in self.changed:
                yield other, _("It has changed, and is computed with {name}.").format(name=name)

    def _has_changed(self, part: str, name: str, digest: str) -> bool:
        used = (getattr(field, part) for old in self._written for field in old.fields.values())
        return any(each and each[0] == name and each[1] != digest for each in used)


def refuse_unknown(chosen: Iterable[str], known: Collection[str]) -> None:
    for name in chosen:
        if name not in known:
            message = _(
                "{name} is not a field that can be backfilled by itself. Keys, attached fields "
                "and paused fields cannot. Choose from: {names}."
            )
            raise Refused(Problem(message.format(name=name, names=", ".join(known)), name="fields"))
