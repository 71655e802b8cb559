"""Sent inside the transaction that made the change, so a receiver's writes share its fate."""

from django.dispatch import Signal

# With `run`, whenever its state changes to anything but `running`.
run_settled = Signal()
# With `run`, `instance` and `error`, when an instance fails with no retry left.
instance_failed = Signal()
