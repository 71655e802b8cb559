"""MySQL's errors, in words for the author of a script."""

import re

from apps.sources.drivers.support import network
from apps.sources.session import QueryError
from apps.texts import gettext as _

CONNECTION_ERRORS = {0, 1053, 1927, 2006, 2013, 2055, 4031}
LOCAL_FILE_ERRORS = {1148, 3948, 4166}
SYNTAX_ERROR = 1064
NEAR = re.compile(r"; check the manual.* at line (\d+)$", re.S)


def query_error(code: object, message: str) -> QueryError:
    if code in CONNECTION_ERRORS:
        return QueryError(f"{_(network.LOST)}: {message}".rstrip(": "))
    if code in LOCAL_FILE_ERRORS:
        return QueryError(
            _("LOAD DATA LOCAL is switched off. Upload the file into a table instead.")
        )
    if code == SYNTAX_ERROR and (near := NEAR.search(message)):
        # Only one whole word is quoted: the server may cut a secret in the middle, past masking.
        word = re.search(r"near '(\w+|[^\w\s'\"])[\s(]", message)
        where = f" near {word[1]}" if word else ""
        return QueryError(f"{message[: near.start()]}{where}.", line=int(near[1]))
    return QueryError(message)
