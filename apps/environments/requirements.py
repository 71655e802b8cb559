"""Reads a list of packages as people paste it: a requirements file, or a `pip install` line."""

import re
import unicodedata
from collections.abc import Iterator

from django.utils.translation import gettext as _

from apps.errors import Problem, Refused

MAX_CHARACTERS = 100_000
MAX_PACKAGES = 1_000
MOST_PROBLEMS = 10
LONGEST_SHOWN = 60

NAME = r"[A-Za-z0-9][\w.-]*+(?: *+\[(?: *+\w[\w.-]*+ *+,?)*+\])?+"
CLAUSE = r"(?:===|[=!~<>]=|[<>]) *+v?\d[\w.*+!-]*+"
VERSIONS = rf"{CLAUSE}(?: *+, *+{CLAUSE})*+"
ADDRESS = r"(?:git\+)?https://[\w.-]++(?::\d++)?/[\w./%+@#=&~-]++"
MARKER = r""" *+; *+(?:[a-z_. ()]++[<>=!~]*+ *+(?:"[\w.* -]*+"|'[\w.* -]*+')\)*+)++"""
REQUIREMENT = re.compile(
    rf"(?P<name>{NAME})(?: *+@ *+{ADDRESS}| *+{VERSIONS}| *+\({VERSIONS}\))?+(?:{MARKER})?+"
    r"(?=$|[ ,;])",
    re.ASCII,
)
COMMAND = re.compile(r"(?:[!%]|\$ )?(?:(?:uv |python[\d.]* -m )?pip[\d.]* install|uv add)(?: |$)")
QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar|gz|bz2|xz|zst|lz|lzma|tbz|txz|tlz|txt|toml|py)$", re.I)
BARE_VERSION = re.compile(r"v?[\d.]+((a|b|rc|post|dev)\d*)?")
CURLY_QUOTES = str.maketrans("“”‘’、", "\"\"'',")


def read_requirements(text: str) -> list[str]:
    """One requirement each, without repeats."""
    if len(text) > MAX_CHARACTERS:
        message = _("The list is longer than {most} characters. Name only what tasks import.")
        raise Refused(Problem(message.format(most=f"{MAX_CHARACTERS:,}"), name="text"))
    found: list[str] = []
    problems = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            found += _read_line(line)
        except Refused as refusal:
            message = _("Line {number}: {problem}").format(number=number, problem=refusal)
            problems.append(Problem(message, line=number, name="text"))
    if len(found) > MAX_PACKAGES:
        message = _("The list has more than {most} packages. Name only what tasks import.")
        problems.append(Problem(message.format(most=f"{MAX_PACKAGES:,}"), name="text"))
    if problems:
        raise Refused(*problems[:MOST_PROBLEMS])
    return list(dict.fromkeys(found))


def _read_line(line: str) -> Iterator[str]:
    line = unicodedata.normalize("NFKC", line).translate(CURLY_QUOTES)
    line = " ".join("".join(c for c in line if unicodedata.category(c) != "Cf").split())
    line = f" {line}".partition(" #")[0].removesuffix("\\").strip()
    if command := COMMAND.match(line):
        line = line[command.end() :]
    # A list's bullet; an option has no space after its dash.
    line = line.removeprefix("- ")
    while line := line.lstrip(" ,;"):
        if quoted := QUOTED.match(line):
            yield from _read_line(quoted[1] or quoted[2] or "")
            line = line[quoted.end() :]
            continue
        found = REQUIREMENT.match(line)
        name = found["name"].partition("[")[0].strip() if found else ""
        if not found or ARCHIVE.search(name) or BARE_VERSION.fullmatch(name):
            raise Refused(_fault(line))
        yield found[0]
        line = line[found.end() :]


def _fault(rest: str) -> str:
    word = rest.split()[0]
    if word.startswith("-"):
        message = _("{word} is an option, and only packages can be listed. Remove it.")
    elif re.search(r"://[^/ ]*@", rest):
        return _("An address cannot hold a user or password. Put the package in an index.")
    elif "https://" in rest:
        return _("Write an address as name @ https://host/path, with no query.")
    elif re.search(r"^[.~]|[/\\]|^@", word) or ARCHIVE.search(word) or "@" in rest:
        message = _("{word} is a local path, or an address without https. Name a package instead.")
    else:
        message = _("{word} cannot be read. Write a package as pandas, pandas==2.2.3 or pandas>=2.")
    return message.format(word=word.partition("://")[0][:LONGEST_SHOWN])
