import pytest
from django.urls import reverse

from apps.environments.models import Build, Environment
from apps.errors import Refused
from apps.executors import environments, folders, lifecycle
from tests.engine import flow, shell
from tests.environments.wheels import make_wheel
from tests.executors.jobs import eventually, run, running, succeed

USES_ALL = """
import os, time, greeting
from dateloom import query
print(query("select 7 as n").to_pylist(), "waiting")
while not os.path.exists(os.environ["DATELOOM_FILES"] + "/go"):
    time.sleep(0.01)
from greeting.late import VERSION
print(VERSION)
"""


@pytest.fixture
def index(tmp_path, monkeypatch, settings):
    for version in ("1.0", "2.0"):
        make_wheel(tmp_path, version)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    settings.DATELOOM_TASK_READ = [str(tmp_path)]
    yield
    lifecycle.shutdown()


def test_an_environment_from_its_list_to_its_removal(index, engine, visit):
    client, own = visit("root"), {"environment": "ml", "project_id": engine.project.pk}
    task = shell("greet", "greet", environment="ml")
    with pytest.raises(Refused, match="no Python environment named ml"):
        engine.apply(flow("daily", task))

    client.post("/environments/new/", {"name": "ml", "text": "pip install greeting==1.0"})
    ml = Environment.objects.get()
    page, first = f"/environments/{ml.pk}/", environments.folder_of(ml.recipe)
    assert "Waiting for a worker" in client.get(page).text
    environments.build_ahead()
    eventually((first / "ready").exists)
    engine.apply(flow("daily", task))
    assert engine.run("daily").state == "succeeded"
    shown = client.get(page).text
    assert all(text in shown for text in ("Ready", "+ greeting==1.0", ">greet</a>"))
    assert "Permission denied" in run("shell", 'touch "$VIRTUAL_ENV/new"', **own).error
    assert "Permission denied" in run("shell", f"ls {first}/venv").error

    with running("python", USES_ALL, until="waiting", **own) as (old, _, log):
        assert "[{'n': 7}]" in log
        client.post(f"{page}edit/", {"text": "greeting==2.0"})
        assert succeed("shell", "greet", **own).log.endswith("to be built.\nhello 2.0\n")
        environments.build_ahead()
        (folders.project_files(engine.project.pk) / "go").touch()
        assert old.result().log.endswith("1.0\n")
    (folders.project_files(engine.project.pk) / "go").unlink()
    environments.build_ahead()
    assert not first.exists()

    client.post(f"{page}edit/", {"text": "greeting==2.0 # a comment builds nothing"})
    assert succeed("shell", "greet", **own).log == "hello 2.0\n"

    client.post(f"{page}edit/", {"text": "greeting==3.0"})
    assert "ml could not be built" in run("shell", "greet", **own).error
    assert Build.objects.get().state == "failed"
    assert "No solution found" in client.get(f"{page}?poll").text

    assert "1 task uses it" in client.get(f"{page}delete/").text
    client.post(f"{page}delete/")
    assert "no Python environment named ml" in run("shell", "greet", **own).error
    environments.build_ahead()
    assert not list(folders.environments().iterdir())


def test_only_site_admins_keep_environments_and_a_refusal_keeps_what_was_typed(visit):
    ml = Environment.objects.create(name="ml")
    paths = ["", "new/", *(f"{ml.pk}/{end}" for end in ("", "edit/", "rebuild/", "delete/"))]
    client = visit("admin")
    assert {client.post(f"/environments/{path}").status_code for path in paths} == {403}
    client = visit("root")
    assert {client.get(f"/environments/{path}").status_code for path in paths} == {200}
    for name, text, cause in (
        ("ML", "six", "There is an environment named ML"),
        ("a b", "six", "letters, digits"),
        ("new", "six\n-e .", "Line 2: -e is an option"),
    ):
        response = client.post("/environments/new/", {"name": name, "text": text})
        assert response.status_code == 422
        assert cause in response.text
        assert text in response.text
    client.post(f"/environments/{ml.pk}/rebuild/")
    assert Environment.objects.get().revision == 2


def test_a_task_picks_one_in_its_settings(engine, visit):
    Environment.objects.create(name="ml")
    engine.apply(flow("daily", {"name": "fit", "kind": "python", "script": "pass"}))
    client = visit("developer")
    address = reverse("task_settings", args=["shop", engine.task("fit").pk])
    assert '<option value="ml">' in client.get(address).text
    for sent, kept in ("ml", "ml"), ("unknown", "ml"), ("", ""):
        client.post(address, {"sent": "environment", "environment": sent})
        assert engine.task("fit").settings.environment == kept
