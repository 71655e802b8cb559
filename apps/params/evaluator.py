"""Works out one scope's entry, following its references outwards."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused, refuse_errors
from apps.params.built_ins import BUILT_INS
from apps.params.context import Context
from apps.params.expression import Steps
from apps.params.limits import MAX_EXPANDED, MAX_NESTING, MAX_RENDERED
from apps.params.parameter import MASK, Parameter, Scopes, Source, ValueType
from apps.params.value_parts import Part, parse_value
from apps.params.value_types import PLAIN_WORDS, is_plain, type_needs
from apps.params.wording import nearest, quoted

Reveal = Callable[[Parameter], str]
ORDER = tuple(Source)
# A prompt stands in for the task's values and a trigger for the workflow's, so those see them.
_LOOKS_FROM = {Source.TASK: Source.PROMPT, Source.WORKFLOW: Source.TRIGGER}
_GIVEN = (Source.PROMPT, Source.TRIGGER)


@dataclass(slots=True)
class Value:
    """Holds a secret's real text, so it never leaves this app."""

    text: str = field(default="", repr=False)
    steps: Steps = field(default_factory=list)
    type: ValueType = ValueType.VARCHAR
    constant: bool = False
    secret: bool = False
    untrusted: bool = False
    raw: bool = False
    # The text is a stand-in: a secret in a preview, or a variable not produced yet.
    unknown: bool = False
    # Some part that no author wrote could be read as code.
    risky: bool = False
    depth: int = 0
    built_from: dict[str, None] = field(default_factory=dict)
    warnings: list[Problem] = field(default_factory=list)

    @property
    def shown(self) -> str:
        return MASK if self.secret else self.text

    def check_type(self, value_type: ValueType) -> None:
        if not self.unknown and (needs := type_needs(self.text, value_type)):
            what = _("The secret") if self.secret else quoted(self.text)
            raise Refused(
                _("{what} is not of type {value_type}. Give {needs}, or change the type.").format(
                    what=what, value_type=value_type, needs=_(needs)
                )
            )
        if value_type is not ValueType.VARCHAR:
            self.type = value_type


class Evaluator:
    def __init__(
        self, scopes: Scopes, context: Context, reveal: Reveal | None, *, before_run: bool = False
    ) -> None:
        self.scopes, self.context, self.reveal = scopes, context, reveal
        self.before_run = before_run
        self.secrets: dict[str, None] = {}
        self._done: dict[tuple[Source, str], Value] = {}
        self._path: list[tuple[Source, str]] = []
        self._size = 0

    def holders(self, name: str, sources: tuple[Source, ...] = ORDER) -> list[Source]:
        return [source for source in sources if name in self.scopes.get(source, ())]

    def value(self, source: Source, name: str) -> Value:
        key = (source, name)
        if key in self._done:
            return self._done[key]
        if key in self._path:
            circle = " → ".join(
                name for _unused, name in [*self._path[self._path.index(key) :], key]
            )
            message = _(
                "These values form a cycle: {circle}. Remove one of the references."
            ).format(circle=circle)
            raise Refused(Problem(message, name=name))
        if len(self._path) > MAX_NESTING:
            raise _too_deep()
        self._path.append(key)
        try:
            value = self._evaluate(source, name)
        finally:
            self._path.pop()
        if value.secret and not value.unknown and value.text:
            self.secrets[value.text] = None
        self._size += len(value.text)
        self._done[key] = value
        return value

    def replaced(self, source: Source, name: str) -> list[Parameter]:
        """The saved parameters that a prompt's or a trigger's value stands in for."""
        behind = self.holders(name, ORDER[ORDER.index(source) + 1 :]) if source in _GIVEN else []
        return [self.scopes[other][name] for other in behind if other not in _GIVEN][:1]

    def is_secret(self, source: Source, name: str) -> bool:
        parameters = [self.scopes[source][name], *self.replaced(source, name)]
        return any(parameter.secret_id is not None for parameter in parameters)

    def _evaluate(self, source: Source, name: str) -> Value:
        parameter = self.scopes[source][name]
        replaced = self.replaced(source, name)
        given = parameter.untrusted or source in (Source.TRIGGER, Source.VARIABLE)
        authored = parameter.authored and source is Source.TRIGGER and not parameter.untrusted
        untrusted = given and not authored
        if parameter.secret_id is not None:
            text = self.reveal(parameter) if self.reveal else MASK
            value = Value(text, constant=True, secret=True, unknown=not self.reveal)
        elif parameter.value is None:
            value = self._missing(source, parameter)
        elif source is Source.VARIABLE or self.is_secret(source, name):
            value = Value(parameter.value, constant=True, secret=source is not Source.VARIABLE)
        else:
            value = self._expand(source, name, parameter, given)
        if len(value.text) > MAX_EXPANDED:
            raise _too_large()
        for typed in (parameter, *replaced):
            value.check_type(typed.type)
        if untrusted:
            value.untrusted, value.risky = True, not value.unknown and not is_plain(value.text)
        value.raw = (parameter.raw and not untrusted) or any(other.raw for other in replaced)
        # Only a task's own row, beside the script, can take a stranger's text as code.
        if value.raw and value.risky and source is not Source.TASK:
            raise Refused(
                _(
                    "{name} is raw, so a value that it gets from a trigger or a variable "
                    "must be {plain_words}. Give such a value, or take the raw mark off."
                ).format(name=name, plain_words=_(PLAIN_WORDS))
            )
        return value

    def _missing(self, source: Source, parameter: Parameter) -> Value:
        if source is not Source.VARIABLE:
            message = _("It has no value. Type one, choose an empty string, or ignore it.")
            likely = nearest(parameter.name, BUILT_INS)
            if likely and likely != parameter.name:
                message += " " + _("Did you mean ${{{likely}}}?").format(likely=likely)
            raise Refused(message)
        if self.before_run:
            return Value(f"<{parameter.name}>", unknown=True)
        producer = parameter.set_by or _("its producer")
        raise Refused(
            _("The variable {name} has no value yet. Run {producer} first.").format(
                name=parameter.name, producer=producer
            )
        )

    def _expand(self, source: Source, name: str, parameter: Parameter, given: bool) -> Value:
        parsed = parse_value(parameter.value or "", constant=parameter.constant)
        refuse_errors(parsed.problems)
        value = Value(constant=parsed.is_fixed, warnings=list(parsed.problems))
        pieces, size, explained = [], 0, set()
        for part in parsed.parts:
            try:
                text, steps = self._part(part, source, name, value, given)
            except Refused as refusal:
                raise Refused(*(_at(part, problem) for problem in refusal.problems)) from None
            size += len(text)
            if size > MAX_EXPANDED or self._size + size > MAX_RENDERED:
                raise _too_large()
            pieces.append(text)
            if steps and part.text not in explained:
                explained.add(part.text)
                value.steps += steps
        value.text = "".join(pieces)
        if len(pieces) > 1 and value.steps:
            value.steps.append(("joined", value.shown))
        return value

    def _part(
        self, part: Part, source: Source, name: str, into: Value, given: bool
    ) -> tuple[str, Steps]:
        if part.computed:
            return part.computed.evaluate(self.context)
        other = part.reference
        if not other:
            return part.text, []
        start = (
            ORDER.index(source) + 1
            if other == name
            else ORDER.index(_LOOKS_FROM.get(source, source))
        )
        holders = [] if given else self.holders(other, ORDER[start:])
        if not holders:
            if other in BUILT_INS:
                return BUILT_INS[other].evaluate(self.context)
            raise self._unknown(other, ORDER[start:], given)
        try:
            found = self.value(holders[0], other)
        except Refused as refusal:
            # Name the parameter at fault once, however long the chain to it.
            first = refusal.problems[0]
            message = (
                first.message
                if first.name
                else _("In {other}: {message}").format(other=other, message=first.message)
            )
            raise Refused(Problem(message, name=other)) from None
        into.depth = max(into.depth, found.depth + 1)
        if into.depth > MAX_NESTING:
            raise _too_deep()
        into.secret |= found.secret
        into.untrusted |= found.untrusted
        into.unknown |= found.unknown
        into.risky |= found.risky
        into.built_from |= {other: None} | found.built_from
        return found.text, [(f"{part.text} ({holders[0]})", found.shown)]

    def _unknown(self, name: str, sources: tuple[Source, ...], given: bool) -> Refused:
        if given:
            return Refused(
                _(
                    "A value given with a trigger cannot refer to the parameter {name}. "
                    "Give the value itself, or a time expression."
                ).format(name=name)
            )
        known = [*BUILT_INS, *(n for source in sources for n in self.scopes.get(source, ()))]
        likely = nearest(name, known)
        fix = f"${{{likely}}}" if likely and likely != name else None
        advice = (
            _("Did you mean {fix}?").format(fix=fix)
            if fix
            else _("Add it, or mark this value constant.")
        )
        message = _("There is no parameter {name} in this scope or further out. {advice}").format(
            name=name, advice=advice
        )
        return Refused(Problem(message, fix=fix))


def _at(part: Part, problem: Problem) -> Problem:
    message = f"{quoted(part.text)}: {problem.message}" if part.computed else problem.message
    return replace(problem, message=message, start=part.start, end=part.start + len(part.text))


def _too_large() -> Refused:
    return Refused(
        _(
            "The value expands past the limit of {most:,} characters ({most2:,} for all "
            "values together). Make it shorter."
        ).format(most=MAX_EXPANDED, most2=MAX_RENDERED)
    )


def _too_deep() -> Refused:
    return Refused(
        _("Parameters refer to each other more than {most} deep. Shorten the chain.").format(
            most=MAX_NESTING
        )
    )
