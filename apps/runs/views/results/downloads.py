"""Sends a file while it is being made."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from apps.errors import Refused


@dataclass(frozen=True, slots=True)
class Format:
    label: str
    icon: str
    content_type: str


FORMATS = {
    "csv": Format("CSV", "file-text", "text/csv; charset=utf-8"),
    "xlsx": Format(
        "Excel",
        "file-spreadsheet",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ),
    "parquet": Format("Parquet", "columns-3", "application/vnd.apache.parquet"),
}


class Download(StreamingHttpResponse):
    """It waits for the first bytes, so that whatever fails before them can still be a page."""

    def __init__(self, pieces: Generator[bytes, None, None], name: str, suffix: str) -> None:
        self._pieces = pieces
        first = next(filter(None, pieces), b"")
        super().__init__(self._stream(first, suffix), content_type=FORMATS[suffix].content_type)
        self["Content-Disposition"] = content_disposition_header(True, f"{name}.{suffix}") or ""
        # Else nginx would spool it.
        self["X-Accel-Buffering"] = "no"

    def _stream(self, first: bytes, suffix: str) -> Iterator[bytes]:
        yield first
        try:
            yield from self._pieces
        except Refused as refusal:
            if suffix == "csv":
                # The quote is left open, so that a program which reads what arrived fails too.
                words = _("EXPORT FAILED, this file is incomplete: {cause}").format(cause=refusal)
                yield ('\r\n"' + words.replace('"', "'")).encode()
            # The server drops the connection, and the browser marks the download as failed.
            raise

    def close(self) -> None:
        self._pieces.close()
        super().close()
