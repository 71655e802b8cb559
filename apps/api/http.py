"""The API's root, and how it words each kind of refusal."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import Any

from django.core.exceptions import PermissionDenied, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, Throttled, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.parser import Parser
from pydantic_core import from_json

from apps.api import backfill_calls, calls
from apps.api.authentication import CALLS_A_SECOND, TokenAuth
from apps.documents import explain
from apps.errors import Problem, Refused

NO_TOKEN = gettext_noop(
    "Send a valid token: Authorization: Bearer TOKEN. One that expired or was revoked is refused."
)


class StorableJson(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        # Unlike the standard library, this refuses half a character, and deep nesting.
        body: dict[str, Any] = from_json(request.body.removeprefix(BOM_UTF8), allow_inf_nan=False)
        if re.search(rb"(?<!\\)(\\\\)*\\u0000", request.body):
            raise ValueError("it holds a NUL character")
        return body


class Api(NinjaAPI):
    _schema: OpenAPISchema | None = None

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """Built once, because that is slow and anybody may ask for it."""
        self._schema = self._schema or super().get_openapi_schema(**options)
        return self._schema


api = Api(
    title="Dateloom",
    version="1",
    description="Send `Authorization: Bearer TOKEN`. `manage.py token USER` prints one.",
    auth=TokenAuth(),
    parser=StorableJson(),
)
api.add_router("", calls.router)
api.add_router("", backfill_calls.router)


def _errors(status: int, problems: Iterable[Problem | str]) -> HttpResponse:
    errors = [
        {"message": p.message} | ({"line": p.line} if p.line else {})
        for p in Refused(*problems).problems
    ]
    return JsonResponse({"errors": errors}, status=status)


@api.exception_handler(Refused)
def refused(request: HttpRequest, refusal: Refused) -> HttpResponse:
    return _errors(422, refusal.problems)


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, invalid: ValidationError) -> HttpResponse:
    def without_our_names(error: dict[str, Any]) -> dict[str, Any]:
        return error | {"loc": error["loc"][2 if error["loc"][0] == "body" else 1 :]}

    return _errors(422, (explain(without_our_names(error)) for error in invalid.errors[:100]))


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error, AuthenticationError):
        return _errors(401, [_(NO_TOKEN)])
    if isinstance(error, Throttled):
        message = _("A token may make {count} calls a second.")
        response = _errors(429, [message.format(count=f"{CALLS_A_SECOND:,}")])
        response["Retry-After"] = "1"
        return response
    message = _("The body cannot be read as JSON: {error}.")
    return _errors(422, [message.format(error=error.__cause__ or error)])


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return _errors(413, [_("The body is too large.")])


@api.exception_handler(PermissionDenied)
def forbidden(request: HttpRequest, error: PermissionDenied) -> HttpResponse:
    return _errors(403, [str(error) or _("Your role does not allow this.")])


@api.exception_handler(Http404)
def missing(request: HttpRequest, error: Http404) -> HttpResponse:
    message = _("There is nothing at {path} that you may see.")
    return _errors(404, [message.format(path=request.path)])


def wrong_method(request: HttpRequest, allowed: str) -> HttpResponse:
    message = _("{path} takes {allowed}, not {method}.")
    response = _errors(
        405, [message.format(path=request.path, allowed=allowed, method=request.method)]
    )
    response["Allow"] = allowed
    return response
