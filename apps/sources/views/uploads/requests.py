"""What the dialog sends."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from apps.executors.uploads.options import ENCODINGS, MAX_COLUMNS, SEPARATORS, UTF8


def _among(*allowed: str) -> AfterValidator:
    def check(value: str) -> str:
        if value not in allowed:
            raise ValueError("not one of the choices")
        return value

    return AfterValidator(check)


Text = Annotated[str, StringConstraints(max_length=255, pattern=r"^[^\x00]*$")]
Name = Annotated[Text, StringConstraints(strip_whitespace=True)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Begin(_Strict):
    source: int = Field(ge=0, lt=2**31)
    development: bool = False
    name: Text
    size: int = Field(ge=0)


class Edit(_Strict):
    name: Name = ""
    type: Name = ""
    spelling: Text = ""
    left_out: bool = False


class Options(_Strict):
    encoding: Annotated[str, _among(*ENCODINGS)] = UTF8
    sheet: Text = ""
    separator: Annotated[str, _among("", *SEPARATORS)] = ""
    header: int | None = Field(default=None, ge=0, le=10_000)
    skip: int = Field(default=0, ge=0, le=10_000)
    footer: int | None = Field(default=None, ge=0, le=1_000)
    quotes: bool = True
    pad: bool = False
    tidy: bool = True
    missing: list[Name] = Field(default=[], max_length=100)
    keys: list[Text] = Field(default=[], max_length=MAX_COLUMNS)
    edits: dict[int, Edit] = Field(default={}, max_length=MAX_COLUMNS)


class Destination(_Strict):
    schema_: Name = Field(default="", alias="schema")
    table: Name
    mode: Literal["create", "append", "replace"] = "create"


class Choices(_Strict):
    destination: Destination
    options: Options = Options()
