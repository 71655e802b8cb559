"""The command `backfill` against a server. It takes the same options as on the local install."""

import time
from argparse import Namespace
from itertools import count

from apps.api.backfill_options import BULK, fields_from
from apps.api.terminal.client import Client, path_of
from apps.api.terminal.exits import Exit
from apps.api.terminal.runs import ENDINGS, LONGEST_PAUSE, SHORTEST_PAUSE
from apps.api.terminal.screen import counted, remark, show, some
from apps.errors import Refused

MOST_FAILURES_LISTED = 10
# The options that are not fields of the call as they stand.
NOT_FIELDS = {
    *("project", "server", "user", "no_wait", "scripts", "csv", "param", *BULK),
    *("from", "to", "weekdays", "month_days", "list", "dates_file"),
}


def backfill(client: Client, options: Namespace) -> Exit:
    if options.scripts or options.csv:
        raise Refused("--scripts and --csv need the local install. On a server, use --preview.")
    given = vars(options)
    body = fields_from(given, given.keys() - NOT_FIELDS)
    path, about = path_of("projects", options.project, "backfills"), f"project {options.project}"
    ahead = client.call(path, body | {"preview": True}, about=about)
    instances = counted(ahead["instance_count"], "instance")
    show(f"{instances} of {some(ahead['tasks'])}.")
    for number, days in enumerate(ahead["groups"] if options.preview else (), 1):
        show(f"Group {number}: business dates {some(days)}")
    for warning in ahead["warnings"]:
        show(f"Note: {warning}")
    if options.preview:
        return Exit.SUCCEEDED
    backfill_id = client.call(path, body)["id"]
    page = f"{client.address}{path_of('p', options.project, 'backfills', backfill_id)}/"
    show(f"Backfill {backfill_id}: {page}")
    try:
        return Exit.SUCCEEDED if options.no_wait else _follow(client, backfill_id)
    except KeyboardInterrupt:
        remark(f"The backfill goes on. Follow or stop it at {page}")
        raise


def _follow(client: Client, backfill_id: int) -> Exit:
    path, shown, resting = path_of("backfills", backfill_id), "", False
    for looks in count(1):
        now = client.call(path)
        done = client.call(f"{path}/instances", state="succeeded", limit=0)["count"]
        state = (
            "held by a failure" if now["state"] == "waiting" and now["held_at"] else now["state"]
        )
        if (line := f"{done:,}/{now['instance_count']:,}, {state}") != shown:
            show(shown := line)
        # Whoever paused it will resume it.
        is_over = state != "paused" and (state in ENDINGS or state != now["state"])
        # Between two steps it can seem to have failed, so that must be seen twice.
        if is_over and (resting or state == "succeeded"):
            break
        resting = is_over
        time.sleep(min(looks * SHORTEST_PAUSE, LONGEST_PAUSE))
    failures = client.call(f"{path}/instances", state="failed", limit=MOST_FAILURES_LISTED)
    for each in failures["items"]:
        show(f"{each['task']} failed on {each['business_date']}. See `logs {each['run']}`.")
    return ENDINGS.get(state, Exit.FAILED)
