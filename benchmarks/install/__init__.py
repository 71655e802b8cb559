"""A large install to measure on. `python -m benchmarks.install --help` says how to make one."""

from dataclasses import dataclass

PROJECT = "big"
PASSWORD = "a-large-install"


@dataclass(frozen=True)
class Size:
    workflows: int = 1_000
    tasks: int = 10_000
    instances: int = 1_000_000
    audit_events: int = 200_000
    seed: int = 1
