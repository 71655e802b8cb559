from contextlib import closing

import pytest

from apps.executors.errands import upload_load
from apps.executors.failure import Failure
from apps.sources.session import QueryError
from tests.databases import KINDS, SERVERS, scratch_driver
from tests.uploads.loader import Loader

ROWS = "Day,ID,price\n" + "2024-01-31,1,2.50\n" * 20


@pytest.mark.parametrize("kind", KINDS)
def test_create_append_and_replace_are_all_or_nothing(kind, tmp_path, small_sample):
    with scratch_driver(kind, tmp_path) as driver:
        loader = Loader(driver, tmp_path)
        loader.sql("create table t (id integer, price decimal(6,2), day date, note varchar(9))")
        assert loader.load(ROWS, mode="append") == 20
        for mode, line, message in [
            ("append", "2024-01-31,2,2.505", "Line 22: “2.505” in price has more decimal places"),
            ("replace", "2024-01-31,two,1", "Line 22: “two” in id is not a number"),
            ("create", "", "t exists already"),
        ]:
            with pytest.raises(Failure, match=message):
                loader.load(f"{ROWS}{line}\n", mode=mode)
        if kind not in ("sqlite", "generic"):
            with pytest.raises(Failure, match="Line 22: “3000000000” in id is not between"):
                loader.load(f"{ROWS}2024-01-31,3000000000,1\n", mode="append")
        if kind in SERVERS:
            with pytest.raises(Failure, match="longer than the column's 9 characters"):
                loader.load("note\n" + "short\n" * 20 + "far too long\n", mode="append")
        with pytest.raises(Failure, match="t has no column other"):
            loader.load("id,other\n1,2\n", mode="append")
        assert loader.sql("select count(*), min(day), max(note) from t")[2] == [
            [20, "2024-01-31", None]
        ]
        assert loader.table("a,b\n1,北京\n")[2] == [[1, "北京"]]
        assert loader.load("c\n(1)\n", mode="replace") == 1
        assert loader.sql("select * from t")[::2] == (["c"], [[-1]])


def test_a_cancelled_load_leaves_the_table(loader):
    before = loader.table(ROWS)
    with closing(loader.call("a\n1\n", mode="replace")) as call, call.write_turn():
        steps = upload_load.run(call)
        assert next(steps)["stage"] == "waiting"
        steps.close()
    assert loader.sql("select * from t") == before


def test_sql_cannot_reach_a_waiting_upload(loader):
    loader.preview(ROWS)
    (loader.staging.parent / "files/way").symlink_to(loader.staging)
    for folder in loader.staging, loader.staging.parent / "files/way", loader.driver.intake / "..":
        for sql in "from read_text('{}/upload-1')", "copy (select 1) to '{}/upload-1'":
            with pytest.raises(QueryError, match="files folder"):
                loader.sql(sql.format(folder))


@pytest.mark.parametrize("can_link", [True, False])
def test_a_load_leaves_nothing_for_sql_to_read(can_link, loader, monkeypatch):
    def refuse(*_):
        raise OSError

    monkeypatch.setattr("apps.executors.uploads.loading.Load._carefully", None)
    if can_link:
        monkeypatch.setattr("apps.executors.uploads.loading.Load._read", None)
    else:
        monkeypatch.setattr("pathlib.Path.hardlink_to", refuse)
    assert len(loader.table(ROWS)[2]) == 20
    assert not any(loader.staging.iterdir())
