from types import SimpleNamespace

import pytest

from apps.api.terminal.main import main


@pytest.fixture
def dateloom(people, tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, on the test's database."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DATELOOM_SERVER", raising=False)
    # Reading every migration would be most of each command's time.
    monkeypatch.setattr("apps.api.first_start.needs_migrating", lambda: False)

    def run(command, *arguments, expect=0):
        ending = main(command, [str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert ending == expect, out + err
        return SimpleNamespace(out=out, err=err)

    return run
