"""How fast scripts are lexed and rendered. Run: python -m benchmarks.render"""

import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime

import django

from apps.params.context import Context
from apps.params.parameter import Parameter
from apps.params.render import render
from apps.params.resolver import resolve
from apps.params.rows import check_script, dialog_rows
from apps.params.template import Language, Template, compile_script

CONTEXT = Context(datetime(2024, 3, 1, 2, tzinfo=UTC), "Asia/Shanghai")
# An ordinary line, and one with a placeholder.
LINES: dict[Language, tuple[str, str]] = {
    "sql": (
        "select id, sum(amount) from orders_N where state = 'paid' group by 1; -- N",
        "delete from orders_N where pt = '${pN}';",
    ),
    "python": ("total_N = add(orders, 'paid', N)  # N", "day_N = load('dt=${pN}')"),
    "shell": ('cp "$folder/part_N.csv" out/ # N', 'echo "day ${pN}" >> log_N.txt'),
}


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    """The best of several, in processor time, so that a busy machine matters less."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) * 1000


def measure(language: Language, lines: int) -> tuple[float, float]:
    # Numbers of one width, so that ten times the lines is ten times the size.
    script = "\n".join(LINES[language][n % 10 == 0].replace("N", f"{n:05}") for n in range(lines))
    saved = [
        Parameter(name=f"p{n:05}", value=f"$[yyyy-MM-dd,-{n % 100}d]") for n in range(0, lines, 10)
    ]
    stored = compile_script(script, language).model_dump_json()

    def run() -> None:
        rendered = render(Template.model_validate_json(stored), saved, {}, CONTEXT)
        assert not rendered.problems and len(rendered.params) == lines // 10

    def follow_typing() -> None:
        template = compile_script(script, language)
        check_script(template, saved, {}, CONTEXT)
        resolve(dialog_rows(template, saved, ()), {}, CONTEXT)

    return milliseconds(run, 5), milliseconds(follow_typing, 5)


def main() -> int:
    met = True
    print(f"{'':8}{'render':>10}{'dialog':>10}   at ten times the size")
    for language in LINES:
        (run, dialog), (big_run, big_dialog) = measure(language, 2000), measure(language, 20_000)
        growth = f"{big_run / run:.1f}x, {big_dialog / dialog:.1f}x"
        print(f"{language:8}{run:7.1f} ms{dialog:7.1f} ms   {growth}")
        met &= run <= 30 and dialog <= 100
    template = compile_script("select '$[yyyy-MM-dd,-1d]'", "sql")
    one_line = milliseconds(lambda: render(template, [], {}, CONTEXT), 200)
    print(f"one line with one date: {one_line:.3f} ms")
    return 0 if met and one_line <= 0.5 else 1


if __name__ == "__main__":
    django.setup()
    sys.exit(main())
