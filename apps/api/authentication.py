"""Bearer tokens, and how often one may call."""

import math
import threading
import time

from django.http import HttpRequest
from ninja.errors import Throttled
from ninja.security import HttpBearer

from apps.projects.models import User
from apps.projects.tokens import user_for_token

CALLS_A_SECOND = 1_000


class RateLimit:
    """Counts within each second of the clock, in this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._second = 0
        self._calls: dict[str, int] = {}

    def allows(self, key: str) -> bool:
        with self._lock:
            if (second := math.floor(time.time())) != self._second:
                self._second, self._calls = second, {}
            self._calls[key] = self._calls.get(key, 0) + 1
            return self._calls[key] <= CALLS_A_SECOND


class TokenAuth(HttpBearer):
    rate = RateLimit()

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if not self.rate.allows(token.strip()):
            raise Throttled(wait=1)
        user = user_for_token(token)
        if user:
            request.user = user
        return user
