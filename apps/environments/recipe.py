import hashlib
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Recipe:
    """An environment as it stood at one moment."""

    environment_id: int
    name: str
    revision: int
    requirements: tuple[str, ...]

    def digest(self, base: str) -> str:
        """Names a build of it on the interpreter that `base` describes."""
        return hashlib.sha256(f"{self!r} {base}".encode()).hexdigest()[:16]
