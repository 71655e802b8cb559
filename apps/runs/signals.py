"""Sent inside the transaction that made the change, so a receiver's writes share its fate."""

from django.dispatch import Signal

# With `run`, whenever its state changes to anything but `running`.
run_settled = Signal()
# With `run`, after any of its instances ended, or anything else may have changed their states.
# With `resumed=True` too when the run has just become `running`.
run_moved = Signal()
# With `run`, `instance` and `error`, when an instance fails with no retry left.
instance_failed = Signal()
