"""Embedded databases and URLs reach only the project's own files."""

import sqlite3
from contextlib import closing

import pytest

from apps.sources.session import QueryError
from tests.databases import open_driver, scratch_driver
from tests.sources.sessions import run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "files").mkdir()
    monkeypatch.chdir(tmp_path / "files")
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("create table private (n)")
    (tmp_path / "files/link.db").symlink_to(tmp_path / "other.db")
    return tmp_path


@pytest.mark.parametrize("kind", ["sqlite", "generic"])
def test_sqlite_stays_in_the_projects_folder(kind, folder):
    with scratch_driver(kind, folder) as driver, closing(driver.connect("UTC")) as session:
        run(driver, session, "create table t (n); vacuum; vacuum into 'copy.db'")
        assert run(driver, session, "attach 'copy.db' as c; select * from c.t").columns == ["n"]
        for sql in (
            "attach '../other.db' as o",
            "attach 'link.db' as o",
            "attach '..' || '/other.db' as o",
            f"attach 'file:{folder}/other.db' as o",
            "vacuum into '../out.db'",
            "select load_extension('x')",
            "pragma TEMP_STORE_DIRECTORY = '..'",
        ):
            with pytest.raises(QueryError, match="authoriz"):
                run(driver, session, sql)
    assert not (folder / "out.db").exists()


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
@pytest.mark.parametrize(("path", "cause"), [("link.db", "outside"), ("typo.db", "has no typo.db")])
def test_a_named_file_must_be_among_the_projects(kind, path, cause, folder):
    with pytest.raises(QueryError, match=cause):
        open_driver(kind, folder, {"path": path}).connect("UTC")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("sqlite:///{folder}/other.db", "project's files folder"),
        ("sqlite:///link.db", "project's files folder"),
        ("sqlite:///file:../other.db?uri=true", "not allowed"),
        ("duckdb:///a.db", "DuckDB kind"),
        ("postgresql+psycopg://u@/db?host={folder}", "not allowed"),
        ("postgresql+psycopg://u@/db", "cannot use a socket"),
        ("postgresql+psycopg://u@db.invalid/db?passfile=a", "not allowed"),
        ("postgresql+psycopg://u@db.invalid/db?sslkey={folder}/other.db", "outside"),
        ("mysql+pymysql://u@db.invalid/db?local_infile=1", "not allowed"),
        ("nosuch://u@db.invalid/db", "No driver for nosuch"),
    ],
)
def test_a_url_is_refused_before_anything_is_opened(url, cause, folder):
    with pytest.raises(QueryError, match=cause):
        open_driver("generic", folder, {"url": url.format(folder=folder), "dialect": "sqlite"})


def test_sqlite_values_of_mixed_types_stay_exact(folder):
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n limit 10001) select"
    late = "iif(i > 10000, 0.5, i) a, iif(i > 10000, 0.5, 9007199254740993) b"
    with scratch_driver("sqlite", folder) as driver, closing(driver.connect("UTC")) as session:
        found = session.batches(driver.split(f"{rows} {late} from n")[0]).read_all().to_pylist()
    assert found[-2:] == [{"a": 10000, "b": "9007199254740993"}, {"a": 0.5, "b": "0.5"}]
