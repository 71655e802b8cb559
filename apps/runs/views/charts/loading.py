from apps.runs.models import Run, State
from apps.runs.views.history.live import revision_of

# Milliseconds between polls. A run in any other state has settled.
POLL_EVERY = {State.RUNNING.value: 700, State.WAITING.value: 3_000}


def polling(run: Run) -> dict[str, int | str | None]:
    """A settled run's chart watches only its revision, which any repair changes."""
    every = POLL_EVERY.get(run.state)
    return {"poll": every, "revision": "" if every else revision_of(run)}
