"""Translation for code that also runs without Django, from the same compiled catalog.

The functions have gettext's usual names, so `make texts` collects what they are given.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from gettext import NullTranslations, translation
from pathlib import Path

CATALOGS = Path(__file__).resolve().parents[1] / "config" / "locale"

# Named like its catalog's folder. Where Django runs, the default is its active language.
_chosen: ContextVar[str] = ContextVar("locale")
default_locale: Callable[[], str] = lambda: "en"  # noqa: E731


def active_locale() -> str:
    return _chosen.get("") or default_locale()


@contextmanager
def speaking(locale: str) -> Iterator[None]:
    """For this thread alone. Another one needs a copy of its context."""
    token = _chosen.set(locale)
    try:
        yield
    finally:
        _chosen.reset(token)


def gettext(text: str) -> str:
    return _catalog(active_locale()).gettext(text)


def ngettext(one: str, many: str, count: int) -> str:
    return _catalog(active_locale()).ngettext(one, many, count)


def gettext_noop(text: str) -> str:
    return text


@cache
def _catalog(locale: str) -> NullTranslations:
    return translation("django", CATALOGS, [locale], fallback=True)
