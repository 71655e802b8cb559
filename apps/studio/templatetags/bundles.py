"""The bundles of `make assets`. One that is out of date gives way to its sources."""

import hashlib
import json
from functools import cache
from pathlib import Path

from django import template
from django.conf import settings
from django.templatetags.static import static

register = template.Library()


@register.simple_tag
@cache
def bundled(entry: str) -> str:
    is_fresh = not changed_sources(settings.BASE_DIR / "static", entry)
    return static(f"vendor/{Path(entry).name}" if is_fresh else entry)


def changed_sources(folder: Path, entry: str) -> list[str]:
    digests = json.loads((folder / "vendor/sources.json").read_bytes())[entry]
    return [name for name, digest in digests.items() if _digest(folder / name) != digest]


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.exists() else None
