import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from uv import find_uv_bin

from tests import server
from tests.engine import flow, sql
from tests.visitor import Browser

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = ("apps", "config", "static", "templates")
TRANSLATION = "config/locale/xx/LC_MESSAGES/django"
STRAYS = (f"{TRANSLATION}.po", "apps/runs/__pycache__/old.pyc", "static/.DS_Store", "tests/a.py")


def uv(*arguments):
    options = ["--quiet", "--offline", "--no-cache", "--python", sys.executable]
    subprocess.run([find_uv_bin(), *arguments, *options], check=True)


def test_the_wheel_holds_all_and_only_the_product_and_runs_elsewhere(fresh, tmp_path, monkeypatch):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name in SHIPPED:
        unshipped = shutil.ignore_patterns("__pycache__", "*.po", ".*")
        shutil.copytree(ROOT / name, source / name, ignore=unshipped)
    wanted = {str(p.relative_to(source)) for p in source.rglob("*") if p.is_file()}
    for name in ("pyproject.toml", "README.md", "requirements.txt"):
        shutil.copy(ROOT / name, source)
    for name in (f"{TRANSLATION}.mo", *STRAYS):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()

    uv("build", "--wheel", "--no-build-isolation", source)

    [wheel] = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == wanted | {f"{TRANSLATION}.mo"}
    uv("pip", "install", "--no-deps", "--target", installed, wheel)
    shutil.rmtree(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(server, "MANAGE", [installed / "bin/dateloom"])
    fresh.environment["PYTHONPATH"] = str(installed)

    fresh.start()

    script = "import dateloom; print(dateloom.__file__, ${n})"
    show = {"name": "show", "kind": "python", "script": script, "after": ["count"]}
    fresh.apply("p", flow("w", sql("count", "select 42 as n", outputs=[{"name": "n"}]), show))
    run = fresh.wait(fresh.trigger("p", "w"))["id"]
    helper, number = fresh.call(f"/instances/{fresh.instances(run)['show']['id']}/log").split()
    assert (Path(helper).is_relative_to(installed), number) == (True, "42")
    browser = Browser(fresh)
    assert browser.send(re.search(r"/static/\S+?\.css", browser.send("/p/p/runs/"))[0])
