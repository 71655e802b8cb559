"""One module for each kind of data source, named after the kind."""

from importlib import import_module
from typing import cast

from apps.sources.session import Driver


def driver_for(kind: str) -> type[Driver]:
    return cast(type[Driver], import_module(f"{__name__}.{kind}").Driver)
