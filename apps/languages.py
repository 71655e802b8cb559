"""What translated text needs besides Django's own functions."""

from collections.abc import Callable, Iterable
from functools import lru_cache, wraps
from typing import Any, ParamSpec, TypeVar

from django.conf import settings
from django.utils.translation import get_language, gettext, override, pgettext

P = ParamSpec("P")
T = TypeVar("T")


def listed(names: Iterable[object], most: int | None = None) -> str:
    """Joined by the language's own comma. Those past `most` are only counted."""
    every = list(names)
    shown = pgettext("between names", ", ").join(map(str, every[:most]))
    if most is None or len(every) <= most:
        return shown
    return gettext("{names} and {count} more").format(names=shown, count=len(every) - most)


def site_language() -> override:
    """A context for text that many people read, whoever caused it."""
    return override(settings.LANGUAGE_CODE)


@lru_cache
def in_every_language(text: str) -> frozenset[str]:
    """To recognise stored text, which is in the language of whoever wrote it."""
    found = set()
    for language, _name in settings.LANGUAGES:
        with override(language):
            found.add(gettext(text))
    return frozenset(found)


def cached_by_language(maxsize: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`lru_cache`, but one person's language never reaches another's page."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @lru_cache(maxsize=maxsize)
        def cached(language: str, /, *args: Any, **kwargs: Any) -> T:
            return function(*args, **kwargs)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            return cached(get_language(), *args, **kwargs)  # type: ignore[arg-type]

        return call

    return decorate
