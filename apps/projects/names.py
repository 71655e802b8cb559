import unicodedata

from apps.errors import Problem, Refused

LONGEST_NAME = 100
# Controls, lone surrogates, and line and paragraph separators.
FORBIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}


def clean_name(text: str, what: str) -> str:
    """`what` is the kind of thing being named, such as "project"."""
    name = unicodedata.normalize("NFC", text).strip()
    if not name:
        cause = f"The {what} needs a name. Type one."
    elif len(name) > LONGEST_NAME:
        cause = f"The {what} name has {len(name)} characters. Shorten it to {LONGEST_NAME}."
    elif "/" in name:
        cause = f"The {what} name cannot hold a slash. Use a dash or a space instead."
    elif any(unicodedata.category(character) in FORBIDDEN_CATEGORIES for character in name):
        cause = f"The {what} name holds a tab, line break or other control character. Remove it."
    elif name in (".", ".."):
        cause = f'The {what} cannot be named "{name}". Choose another name.'
    else:
        return name
    raise Refused(Problem(cause, name="name"))
