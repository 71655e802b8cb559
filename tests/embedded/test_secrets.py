from contextlib import suppress

import psutil

from tests.engine import flow, shell, sql
from tests.server import descendants_with

SECRET = "tangerine-9000"


def test_a_secret_is_in_no_file_reply_or_process_list(fresh):
    fresh.start()
    split = 'printf %s "${key:0:4}"; sleep 0.4; echo "${key:4}"; echo ${url}'
    waiting = 'until test -e "$DATELOOM_FILES/go"; do sleep 0.1; done'
    python = {"name": "python", "kind": "python", "script": "raise ValueError('${key}')"}
    tasks = (
        shell("shell", f"{split}; {waiting}", params=[{"name": "url", "value": "a:${key}@b"}]),
        sql("cells", "select '${key}' as \"${key}\""),
        sql("error", "select '${key}'::integer"),
        shell("variable", 'echo "v=${key}" > "$DATELOOM_OUTPUT"', outputs=[{"name": "v"}]),
        python,
    )
    fresh.apply("p", flow("w", *tasks), params=[{"name": "key", "value": SECRET, "secret": True}])
    run = fresh.trigger("p", "w")

    seen = []
    for process in descendants_with(fresh.processes[0], "sleep"):
        with suppress(psutil.Error):
            seen += [*process.cmdline(), *process.environ().values()]
    next(fresh.home.glob("files/*")).joinpath("go").touch()
    fresh.wait(run)
    instances = fresh.instances(run)
    for instance in instances.values():
        seen += [str(fresh.call(f"/instances/{instance['id']}{end}")) for end in ("", "/log")]
    seen += [path.read_text("latin-1") for path in fresh.home.rglob("*") if path.is_file()]

    assert {name for name in instances if instances[name]["state"] == "failed"} == {
        "error",
        "variable",
        "python",
    }
    assert fresh.call(f"/instances/{instances['shell']['id']}/log").startswith("******\n")
    assert not [text[:200] for text in [*seen, fresh.output] if SECRET in text]
