import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import get_commands

from apps.api.terminal.install_options import SCOPES
from apps.api.terminal.options import DESCRIPTIONS
from apps.projects.models import Scope
from tests.server import MANAGE

EVERY_HELP = """
import sys
from apps.api.terminal.options import DESCRIPTIONS
from config.cli import main
for sys.argv[1:] in [[], ["--version"], ["help", "start"], *([c, "-h"] for c in DESCRIPTIONS)]:
    main()
assert "django" not in sys.modules
"""


def test_every_command_is_listed_and_explained_without_django():
    assert {name for name, app in get_commands().items() if "apps." in app} == set(DESCRIPTIONS)
    assert tuple(scope.name.lower() for scope in Scope) == SCOPES
    root = Path(MANAGE[-1]).parent
    said = subprocess.check_output([sys.executable, "-c", EVERY_HELP], cwd=root, text=True)
    assert said.count("usage: ") == len(DESCRIPTIONS) + 2


@pytest.mark.parametrize(
    ("name", "value"),
    [("DATELOOM_LEASE_SECONDS", "20s"), ("DATABASE_URL", "//u:hush@h/d"), ("DATELOOM_URL", "a.b")],
)
def test_a_bad_setting_is_named_in_one_line(name, value, tmp_path):
    environment = os.environ | {"DATELOOM_HOME": str(tmp_path), name: value}
    done = subprocess.run([*MANAGE, "doctor"], env=environment, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert (done.returncode, line.startswith(name), "hush" in line) == (1, True, False)
