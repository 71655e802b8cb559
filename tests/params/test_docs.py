import re
from datetime import datetime
from pathlib import Path

import pytest

from apps.errors import Refused
from apps.params import limits
from apps.params.built_ins import BUILT_INS
from apps.params.context import Context
from apps.params.functions import FUNCTIONS
from apps.params.values import evaluate
from tests.params.helpers import rendered

PAGE = (Path(__file__).parents[2] / "docs/parameters.md").read_text(encoding="utf-8")
CONTEXT = Context(
    datetime.fromisoformat("2024-03-14T02:30+08:00"), "Asia/Shanghai", 7, "load", "ada"
)


def examples(heading):
    lines = PAGE.split(f"\n| {heading} |")[1].split("\n\n")[0].splitlines()[2:]
    assert lines
    return [re.findall(r"\| `([^`]*)`", line) for line in lines]


@pytest.mark.parametrize("heading", ["Built-in", "Expression", "Function", "DolphinScheduler form"])
def test_values_give_what_the_page_says(heading):
    for value, result in examples(heading):
        assert evaluate(value, CONTEXT) == result


def test_refusals_offer_what_the_page_says():
    for value, fix in examples("Refused"):
        with pytest.raises(Refused, match=re.escape(fix)):
            evaluate(value, CONTEXT)


def test_scripts_render_as_the_page_says():
    for language, script, value, result in examples("Language"):
        assert rendered(script, language, value).script == result


def test_the_page_leaves_nothing_out():
    assert [name for name in [*BUILT_INS, *FUNCTIONS] if name not in PAGE] == []
    sizes = [size for name, size in vars(limits).items() if name.isupper()]
    stated = PAGE + (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
    assert [size for size in sizes if f"{size:,}" not in stated and str(size) not in stated] == []
