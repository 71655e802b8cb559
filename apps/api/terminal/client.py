"""The HTTP API as commands use it, wherever it is served."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from apps.api.terminal.exits import NotRunning
from apps.errors import Problem, Refused

PAGE = 1_000


def path_of(*parts: object) -> str:
    return "".join(f"/{quote(str(part), safe='', errors='replace')}" for part in parts)


class Client(ABC):
    # Where the site's pages are, if that is known.
    address = ""

    @abstractmethod
    def send(self, path: str, query: str, body: bytes | None) -> tuple[int, bytes]:
        """GET, or with a body POST, under /api/v1. Returns the reply's status and body."""

    def require_worker(self) -> None:  # noqa: B027
        """Raise NotRunning if it is known that nothing would run a task."""

    def call(self, path: str, body: object = None, *, about: str = "", **query: object) -> Any:
        """`about` names what the path stands for, in case there is none."""
        data = None if body is None else json.dumps(body, ensure_ascii=False)
        status, content = self.send(
            path, urlencode(query), None if data is None else data.encode(errors="replace")
        )
        if status == 413:
            raise Refused("That is more than the server takes in one call. Apply it in parts.")
        try:
            reply = json.loads(content)
            if status == 200:
                return reply
            problems = [
                Problem(error["message"], line=error.get("line"), name=error.get("field", ""))
                for error in reply["errors"]
            ]
        except (ValueError, LookupError, TypeError):
            raise NotRunning(
                f"The reply from {self.address} (status {status}) is not one of Dateloom's API. "
                "Check the address, and the server's log."
            ) from None
        if status == 404 and about:
            raise Refused(f"There is no {about} that you may see.")
        raise Refused(*problems)

    def every(self, path: str) -> Iterator[Any]:
        offset, count = 0, 1
        while offset < count:
            page = self.call(path, limit=PAGE, offset=offset)
            yield from page["items"]
            offset, count = offset + PAGE, page["count"]
