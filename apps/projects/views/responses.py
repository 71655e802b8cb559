"""How a view answers htmx: forms that refuse, toasts, and closing the modal."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from apps.errors import Refused


def posted(request: HttpRequest) -> QueryDict | None:
    """A form's data. Unlike `request.POST or None`, it binds a form with nothing ticked."""
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_in(form: BaseForm) -> Iterator[None]:
    """Show each problem of a refusal beside the field that it names, or else above the form."""
    try:
        yield
    except Refused as refusal:
        for problem in refusal.problems:
            form.add_error(problem.name if problem.name in form.fields else None, problem.message)


def render_form(
    request: HttpRequest, template: str, form: BaseForm, **context: object
) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=422 if form.errors else 200)


def render_modal(request: HttpRequest, form: BaseForm, **context: object) -> HttpResponse:
    """The context may hold `title`, `intro`, `submit` and `danger`."""
    return render_form(request, "components/modal.html", form, **context)


def toast(
    response: HttpResponse, message: str, *, kind: str = "success", undo: str | None = None
) -> HttpResponse:
    """`undo` is an address that the toast's Undo button posts to."""
    return trigger_client_event(response, "toast", {"message": message, "kind": kind, "undo": undo})


def close_modal() -> HttpResponse:
    return trigger_client_event(HttpResponse(status=204), "close-modal")


def go_to(request: HttpRequest, url: str, message: str = "") -> HttpResponse:
    """Load a whole page, with the message as a toast on it."""
    if message:
        messages.success(request, message)
    return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
