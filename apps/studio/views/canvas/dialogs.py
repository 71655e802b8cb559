from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django_htmx.http import reswap

from apps.projects.views.responses import render_form


def render_dialog(
    request: HttpRequest, template: str, form: BaseForm, **context: object
) -> HttpResponse:
    # Until it has settled, htmx would leave a quick Enter to the browser, which reloads the page.
    return reswap(render_form(request, template, form, **context), "innerHTML settle:0ms")  # type: ignore[arg-type]
