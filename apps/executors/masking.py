"""Makes text fit to store: no secrets, and nothing that PostgreSQL refuses."""

import json
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

# As in apps.params, which a gateway does not load.
MASK = "******"
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# A shorter line of a secret, such as a lone brace, would mask ordinary text.
SHORTEST_SECRET_LINE = 8


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def _spellings(secret: str) -> set[str]:
    """The secret as scripts, tracebacks and addresses commonly repeat it."""
    lines = {line.strip() for line in secret.splitlines()}
    return {
        secret,
        secret.strip(),
        secret.replace("'", "''"),
        secret.replace("'", "'\\''"),
        repr(secret)[1:-1],
        repr(secret + '"')[1:-2],
        repr(secret.encode())[2:-1],
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(secret, safe=""),
        quote_plus(secret),
        *(line for line in lines if len(line) >= SHORTEST_SECRET_LINE),
    } - {""}


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {text for secret in secrets if secret for text in _spellings(storable(secret))}
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self._secrets)))

    def finds(self, text: str) -> bool:
        return any(secret in text for secret in self._secrets)

    def mask(self, text: str) -> str:
        text = storable(text)
        return self._pattern.sub(MASK, text) if self._secrets else text

    def mask_start(self, text: str) -> tuple[str, str]:
        """Mask text that goes on. The second part could begin a secret, so it is held back."""
        text = storable(text)
        cut = min((_unfinished_at(text, secret) for secret in self._secrets), default=len(text))
        if cut < len(text):
            for match in self._pattern.finditer(text):
                if match.start() < cut < match.end():
                    # What follows the match is held too, and looked at again with the next text.
                    cut = match.end()
                    break
        return self.mask(text[:cut]), text[cut:]

    def mask_end(self, text: str) -> str:
        """Mask text whose start was cut off, perhaps in the middle of a secret."""
        text = storable(text)
        if not self._secrets:
            return text
        cut = len(self._secrets[0])
        for match in self._pattern.finditer(text, 0, 2 * cut):
            if match.start() < cut < match.end():
                return self.mask(text[match.start() :])
        return self.mask(text[cut:])

    def shorten(self, text: str, limit: int) -> str:
        if len(text) <= limit:
            return self.mask(text)
        return self.mask_start(text[:limit])[0] + "…"


def _unfinished_at(text: str, secret: str) -> int:
    start = text.find(secret[0], max(0, len(text) - len(secret) + 1))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[0], start + 1)
    return start if start >= 0 else len(text)
