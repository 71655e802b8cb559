"""What the long-running commands share: the port, the web server, the scheduler and signals."""

import ctypes
import errno
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from waitress.server import create_server

from apps.api.terminal.install_options import DEFAULT_PORT

# An export or an upload holds one for as long as it lasts.
WEB_THREADS = 16
# A running task takes about five, and a visitor one. This is the most that macOS allows.
OPEN_FILES = 10_240
# From glibc's malloc.h.
M_ARENA_MAX = -8


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use. Choose another with --port.") from None
        raise CommandError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None


def serve_web(listener: socket.socket) -> str:
    """Serve from background threads, and return the address to open."""
    # Now, so that the first visitor does not wait for the views to be imported.
    get_resolver().check()
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=WEB_THREADS,
        connection_limit=1000,
        # Uploads cost a third of the CPU that they do at the default of 8 kB.
        recv_bytes=2**18,
        asyncore_use_poll=True,
        max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        url_scheme="https" if settings.DATELOOM_URL.startswith("https:") else "http",
        ident="Dateloom",
        **_proxy_options(),
    )
    threading.Thread(target=server.run, name="web", daemon=True).start()
    return site_address(listener.getsockname()[1])


def _proxy_options() -> dict[str, Any]:
    """Has waitress take the visitor's address from the part of the header that proxies wrote."""
    if not settings.DATELOOM_PROXIES:
        return {}
    return {
        "trusted_proxy": "*",
        "trusted_proxy_count": settings.DATELOOM_PROXIES,
        "trusted_proxy_headers": {"x-forwarded-for"},
    }


def site_address(port: int = DEFAULT_PORT) -> str:
    return settings.DATELOOM_URL or f"http://127.0.0.1:{port}"


@contextmanager
def scheduling(site: str) -> Iterator[None]:
    """Run a scheduler, and beside it the alerts, whose links begin with `site`."""
    from apps.alerts.alerter import Alerter
    from apps.backfills.feeding import FEED_SECONDS, feed_due
    from apps.runs.scheduler import Scheduler
    from apps.upkeep import outcomes, retention

    scheduler, alerter = Scheduler(), Alerter(site)
    scheduler.start()
    scheduler.repeat(feed_due, FEED_SECONDS)
    scheduler.repeat(retention.Expirer().expire_some, retention.STEP_SECONDS)
    scheduler.repeat(retention.forget_sign_ins, retention.PASS_SECONDS)
    scheduler.repeat(outcomes.fold_outcomes, outcomes.FOLD_SECONDS)
    alerter.start()
    yield
    scheduler.close()
    alerter.close()


class _Signalled(threading.Event):
    def wait(self, timeout: float | None = None) -> bool:
        # A signal that another thread received is handled only once this one wakes.
        while timeout is None and not super().wait(0.5):
            continue
        return super().wait(timeout)


def _share_one_heap() -> None:
    # glibc would give each thread a heap of its own, and each would stay at its largest.
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    # So would Arrow's own allocator.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def allow_open_files() -> None:
    """The usual limit of 1,024 runs out at about 200 places."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextmanager
def until_signalled() -> Iterator[threading.Event]:
    """Ctrl-C, SIGTERM and a closed terminal set the event. The process ends with the block."""
    _share_one_heap()
    allow_open_files()
    signalled = _Signalled()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: signalled.set())
    yield signalled
    sys.stdout.flush()
    # Celery's and the web server's threads hold nothing that is not stored, and never end.
    os._exit(0)
