"""What the worker does for each call. A script can send anything, so all of it is checked."""

import base64
import logging
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import Annotated, Any, Literal

from django.db import connection as database
from pydantic import (
    AfterValidator,
    Field,
    FiniteFloat,
    Strict,
    TypeAdapter,
    ValidationError,
    validate_call,
)

from apps.executors import binding, limits
from apps.executors.failure import Failure
from apps.executors.gateway.errand_client import perform
from apps.executors.gateway.results import Results
from apps.executors.gateway.wire import Channel, Errand
from apps.executors.halt import Stopped, halting
from apps.executors.job import Job, ResultSet, StopSignal
from apps.executors.masking import Masker, storable
from apps.executors.targets import connection_line, target_for
from apps.params.parameter import ValueType
from apps.sources.models import DataSource
from apps.sources.session import Cell, Reply, Target

logger = logging.getLogger(__name__)

MESSAGE_BYTES = 32 * 2**20
PNG = b"\x89PNG\r\n\x1a\n"
Text = Annotated[str, AfterValidator(storable)]
Exact = Annotated[int, Strict(), Field(gt=-(2**53), lt=2**53)]
ROWS: TypeAdapter[list[list[Cell]]] = TypeAdapter(
    list[
        list[
            Annotated[
                Text | Annotated[bool, Strict()] | Exact | FiniteFloat | None,
                Field(union_mode="left_to_right"),
            ]
        ]
    ]
)


class Answers:
    def __init__(self, job: Job, masker: Masker, stop: StopSignal) -> None:
        self.job = job
        self.stop = stop
        self.outputs: dict[str, tuple[str | None, str]] = {}
        self.results = Results(masker, [], job.max_rows)
        self.showing = threading.Lock()
        self.targets: dict[str, tuple[Target, str]] = {}

    def shown(self) -> list[ResultSet]:
        return [ResultSet(**result) for result in self.results.kept]

    def answer(self, connection: socket.socket) -> None:
        channel = Channel(connection, most_bytes=MESSAGE_BYTES)
        with suppress(OSError, Stopped):
            try:
                request = channel.receive() or {}
                channel.send(done=CALLS[request.pop("call")](Caller(self, channel), **request))
            except Failure as failure:
                channel.send(error=str(failure))
            except ValidationError as error:
                first = error.errors(include_input=False)[0]
                channel.send(error=f"The argument {first['loc'][0]} is wrong. {first['msg']}.")
            except (OSError, Stopped):
                raise
            except Exception as error:
                logger.exception("Could not answer a Python task")
                channel.send(error=f"The worker could not do this: {type(error).__name__}.")


class Caller:
    def __init__(self, answers: Answers, channel: Channel) -> None:
        self._answers = answers
        self._job = answers.job
        self._channel = channel

    def params(self) -> dict[str, tuple[str, str]]:
        return dict(self._job.values)

    @validate_call
    def output(self, name: Text, value: tuple[str, ValueType] | None) -> None:
        if name in {spec.name for spec in self._job.outputs}:
            self._answers.outputs[name] = value or (None, ValueType.VARCHAR)
        else:
            self._note(f"This task declares no variable {name}, so no other task gets its value.")

    @validate_call
    def query(
        self, source: Text, sql: Text, values: list[binding.Value] | dict[str, binding.Value] | None
    ) -> None:
        target, dialect = self._target(source)
        if values is not None:
            sql = storable(binding.bind(sql, values, dialect, self._job.timezone))
        for piece in self._perform(target, "read", {"sql": sql}):
            self._channel.send_bytes(piece)

    @validate_call
    def write(
        self, source: Text, schema: Text, table: Text, mode: Literal["create", "append", "replace"]
    ) -> int:
        arguments = {"schema": schema, "table": table, "mode": mode}
        body = (message["bytes"] for message in self._body())
        [answer] = self._perform(self._target(source)[0], "write", arguments, body)
        return int(answer["rows"])

    @validate_call
    def table(self, columns: Annotated[list[Text], Field(min_length=1)], types: list[Text]) -> None:
        def rows() -> Iterator[list[Cell]]:
            for message in self._body():
                for row in ROWS.validate_python(message["rows"]):
                    if not len(row) == len(columns) == len(types):
                        raise Failure("Every row needs one value for each column.")
                    yield row

        with self._answers.showing:
            self._answers.results.add(Reply(columns, types, rows=rows()), statement=0)

    def figure(self) -> None:
        picture = next(self._body())["bytes"]
        if len(picture) > limits.FIGURE_BYTES or not picture.startswith(PNG):
            raise Failure(
                f"A figure must be a PNG of {limits.FIGURE_BYTES:,} bytes at most. Make it smaller."
            )
        url = "data:image/png;base64," + base64.b64encode(picture).decode()
        with self._answers.showing:
            self._answers.results.add_figure(url)

    def _body(self) -> Iterator[dict[str, Any]]:
        while (message := self._channel.receive()) is not None:
            if "end" in message:
                return
            yield message
        raise Stopped

    def _perform(
        self, target: Target, name: str, arguments: dict[str, Any], body: Iterable[bytes] = ()
    ) -> Iterator[Any]:
        arguments |= {"secrets": list(self._job.secrets)}
        errand = Errand(name, arguments, self._job.timezone, timeout=None)
        with (
            halting(self._answers.stop, None) as halt,
            closing(perform(target, errand, body, halt)) as items,
        ):
            yield from items

    def _target(self, name: str) -> tuple[Target, str]:
        known = self._answers.targets
        if name not in known:
            with closing(database):
                source = _find_source(self._job.project_id, name)
                known[name] = target_for(self._job, source), source.dialect
            self._note(connection_line(known[name][0]))
        return known[name]

    def _note(self, line: str) -> None:
        """The script prints it, so that it stands in the log where the call was made."""
        self._channel.send(note=line)


CALLS: dict[str, Any] = {
    name: getattr(Caller, name)
    for name in ("params", "output", "query", "write", "table", "figure")
}


def _find_source(project_id: int, name: str) -> DataSource:
    usable = list(DataSource.objects.usable_in(project_id))
    named = [source for source in usable if source.name == name]
    named = [source for source in named if source.project_id == project_id] or named
    if len(named) > 1:
        raise Failure(f"Several shared sources are called {name}. Ask an admin to rename one.")
    if not named:
        names = ", ".join(sorted({source.name for source in usable}))
        raise Failure(f"This project has no data source {name}. It has: {names}.")
    return named[0]
