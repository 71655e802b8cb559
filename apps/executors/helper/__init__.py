"""The `dateloom` module that Python tasks import, and the worker's side of it."""
