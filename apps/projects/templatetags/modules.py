"""Lets a page ask for all of its JavaScript at once, rather than one level of imports at a time."""

import posixpath
import re
from functools import cache

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

register = template.Library()

_IMPORT = re.compile(r'^import (?:[^";]* from )?"(\.[^"]+)";', re.MULTILINE)


@register.simple_tag
@cache
def preload_modules(*entries: str) -> SafeString:
    paths = list(entries)
    for path in paths:
        source = (settings.BASE_DIR / "static" / path).read_text(encoding="utf-8")
        for relative in _IMPORT.findall(source):
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(path), relative))
            if imported not in paths:
                paths.append(imported)
    return format_html_join(
        "", '<link rel="modulepreload" href="{}">', ([static(p)] for p in paths)
    )
