from apps.runs.models import State

# Milliseconds between polls. A run in any other state has settled.
POLL_EVERY = {State.RUNNING.value: 700, State.WAITING.value: 3_000}
