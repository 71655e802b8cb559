"""How a benchmark gets an install, large or empty. Import models only once it has one."""

import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django

from benchmarks.install import PASSWORD, PROJECT
from tests.server import Server


def add_home_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--home",
        type=Path,
        help="an install that benchmarks.install has filled, or a new folder to fill and keep",
    )


@contextmanager
def bare(home: Path | None = None) -> Iterator[Server]:
    """Sets Django up on an install, and gives its server, which is not started yet."""
    with tempfile.TemporaryDirectory() as folder:
        home = home or Path(folder, "home")
        os.environ |= {"DATELOOM_HOME": str(home), "DJANGO_SETTINGS_MODULE": "config.settings"}
        django.setup()
        from apps.api.first_start import migrate

        migrate()
        servers = {name: os.environ.get(name, "") for name in ("DATABASE_URL", "REDIS_URL")}
        server = Server(home, PYTHONDONTWRITEBYTECODE="", **servers)
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def opened(home: Path | None, *sizes: str) -> Iterator[Server]:
    """As `bare`, but filled first if it is empty. `sizes` are options of `benchmarks.install`."""
    with bare(home) as server:
        from apps.projects.models import Project

        if not Project.objects.filter(name=PROJECT).exists():
            subprocess.run([sys.executable, "-m", "benchmarks.install", *sizes], check=True)
        _skip_to_now()
        server.password = PASSWORD
        yield server


def _skip_to_now() -> None:
    """An install that was kept for days would otherwise begin by catching up."""
    from django.utils import timezone

    from apps.studio.models import Workflow

    now = timezone.now()
    for workflow in Workflow.objects.filter(project__name=PROJECT, next_due__lt=now):
        following = workflow.timeline.next_after(now)
        workflow.next_due = following.plan_time if following else None
        workflow.save(update_fields=["next_due"])
