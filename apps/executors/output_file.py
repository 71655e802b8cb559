"""Reads the name=value lines that a script wrote to $DATELOOM_OUTPUT."""

from collections.abc import Mapping, Sequence

from apps.executors.failure import Failure
from apps.executors.job import Output, OutputSpec
from apps.executors.limits import OUTPUT_FILE_BYTES
from apps.executors.masking import Masker
from apps.executors.variables import checked_value
from apps.params.parameter import ValueType
from apps.params.value_types import type_needs


def typed_output(name: str, value: str, type_name: str) -> Output:
    # A default such as "none", or a sum past 64 bits, is text rather than a reader's failure.
    value_type = ValueType(type_name)
    return Output(name, value, ValueType.VARCHAR if type_needs(value, value_type) else value_type)


def read_outputs(
    content: bytes,
    specs: Sequence[OutputSpec],
    masker: Masker,
    given: Mapping[str, tuple[str | None, str]],
) -> list[Output]:
    """`given` holds what a Python script passed to output(), which wins over a line."""
    if len(content) > OUTPUT_FILE_BYTES:
        raise Failure(
            f"$DATELOOM_OUTPUT is larger than {OUTPUT_FILE_BYTES:,} bytes. "
            "Pass large data in a table or a file."
        )
    values = {}
    for number, line in enumerate(content.decode("utf-8-sig", "surrogateescape").split("\n"), 1):
        name, equals, value = line.removesuffix("\r").partition("=")
        if equals:
            # In `name = value` the spaces are layout; in `name= value` they are the value's.
            values[name.strip()] = value.lstrip(" \t") if name != name.rstrip() else value
        elif line.strip():
            raise Failure(
                f"Line {number} of $DATELOOM_OUTPUT is not name=value. "
                "Write each variable on one line."
            )
    outputs = []
    for spec in specs:
        why = f"the script wrote no line {spec.name}=… to $DATELOOM_OUTPUT"
        if near := next((name for name in values if name.lower() == spec.name.lower()), None):
            why += f" (it wrote {near}, and letter case matters)"
        text, value_type = given.get(spec.name, (values.get(spec.name), ValueType.VARCHAR))
        if spec.name in given:
            why = "the script passed None to output()"
        value = checked_value(spec.name, text, spec.default, masker, why_missing=why)
        outputs.append(typed_output(spec.name, value, value_type))
    return outputs
