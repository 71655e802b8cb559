"""Writing a plan's rows to its table, all of them or none."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from itertools import chain
from pathlib import Path

import duckdb
import pyarrow as pa

from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.executors.removal import remove_tree
from apps.executors.uploads.converting import Converter, selection
from apps.executors.uploads.plan import Plan
from apps.executors.uploads.source import BATCH_CELLS
from apps.executors.uploads.staged import staged_path
from apps.sources.drivers import duckdb as warehouse
from apps.sources.drivers.support.tables import literal
from apps.sources.session import QueryError


class Unreadable(Exception):
    """DuckDB met something that is not plain."""


@contextmanager
def _lent(path: Path, intake: Path) -> Iterator[Path | None]:
    """The file under a name that SQL can read. None where links are refused (Linux before 5.19)."""
    intake.mkdir(exist_ok=True)
    link = intake / path.name
    try:
        with suppress(OSError):
            link.hardlink_to(path)
        yield link if link.exists() and link.samefile(path) else None
    finally:
        remove_tree(intake)


class Load:
    def __init__(self, call: Call, plan: Plan, scratch: duckdb.DuckDBPyConnection) -> None:
        self.call, self.plan, self.scratch = call, plan, scratch
        self._stage = "waiting"
        self._rows = 0
        self._watched: duckdb.DuckDBPyConnection | None = None

    def progress(self) -> dict[str, object]:
        """Asked from another thread."""
        share = self._rows / max(self.plan.source.expected, 1)
        if watched := self._watched:
            share = watched.query_progress() / 100
        return {"stage": self._stage, "share": round(min(max(share, 0), 0.99), 3)}

    def run(self) -> int:
        """A clean file is read once, by DuckDB. At anything else it is read again, carefully."""
        query = self.plan.source.query(self.scratch)
        with self.call.write_turn():
            self._stage = "loading"
            if query:
                with suppress(Unreadable):
                    columns = selection(self.plan.loaded, strict=True)
                    return self._directly(f"select {columns} from ({query}) as file")
                self.call.check()
                self._stage, self._rows = "checking", 0
            return self._carefully()

    def _directly(self, query: str) -> int:
        driver, path = self.call.driver, staged_path(self.call)
        if isinstance(driver, warehouse.Driver):
            with _lent(path, driver.intake) as link:
                if link:
                    return self._in_place(query.replace(literal(str(path)), literal(str(link))))
        with closing(self._read(query)) as batches:
            return self._write(batches)

    def _in_place(self, query: str) -> int:
        session, to = self.call.session, self.plan.destination
        assert isinstance(session, warehouse.Session)
        session.connection.execute(
            "set enable_progress_bar = true; set enable_progress_bar_print = false"
        )
        self._watched = session.connection
        try:
            return session.load_query(to.schema, to.table, query, to.mode)
        except QueryError as error:
            if str(error).startswith(("Invalid Input", "Conversion", "Not implemented")):
                raise Unreadable from None
            raise
        finally:
            self._watched = None

    def _read(self, query: str) -> Generator[pa.RecordBatch, None, None]:
        try:
            reader = self.scratch.sql(query).to_arrow_reader(BATCH_CELLS // len(self.plan.columns))
            yield pa.RecordBatch.from_pylist([], reader.schema)
            yield from reader
        except (duckdb.Error, OSError, pa.ArrowException):
            raise Unreadable from None

    def _carefully(self) -> int:
        source = self.plan.source
        converter = Converter(self.scratch, self.plan.loaded, source.at, self.plan.appending)
        batches = chain([source.sample_batch(0)], source.batches(self.scratch))
        return self._write(map(converter.convert, batches))

    def _write(self, batches: Iterator[pa.RecordBatch]) -> int:
        """The first batch is empty, and gives the types."""
        to = self.plan.destination
        failures: list[Exception] = []
        # DuckDB asks for batches from threads of its own, which do not know the errand's language.
        context = copy_context()

        def counted() -> Iterable[pa.RecordBatch]:
            try:
                while (batch := context.run(lambda: next(batches, None))) is not None:
                    self.call.check()
                    self._rows += len(batch)
                    yield batch
            except (Failure, Unreadable) as failure:
                failures.append(failure)
                raise

        reader = pa.RecordBatchReader.from_batches(next(batches).schema, counted())
        try:
            return self.call.session.load(to.schema, to.table, reader, to.mode)
        except Exception as error:
            # A database may retell the reader's error in its own words.
            raise (failures[0] if failures else error) from None
