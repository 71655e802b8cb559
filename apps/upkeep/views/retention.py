from typing import TYPE_CHECKING

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from apps.projects.access import require_site_admin
from apps.projects.views.responses import go_to, posted, render_form
from apps.upkeep.retention import KINDS, MOST_DAYS, current, set_retention, sizes

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def _days(label: "StrOrPromise") -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": gettext_lazy("For ever")})
    return forms.IntegerField(
        label=label, min_value=1, max_value=MOST_DAYS, required=False, widget=widget
    )


class RetentionForm(forms.Form):
    logs = _days(gettext_lazy("Logs"))
    results = _days(gettext_lazy("Results"))
    temporary_logs = _days(gettext_lazy("Logs of temporary runs"))
    temporary_results = _days(gettext_lazy("Results of temporary runs"))


@require_http_methods(["GET", "POST"])
def retention(request: HttpRequest) -> HttpResponse:
    actor = require_site_admin(request.user)
    form = RetentionForm(posted(request), initial=vars(current()))
    if form.is_valid():
        set_retention(actor, **form.cleaned_data)
        return go_to(request, request.path, _("Retention is saved."))
    stored = {kind.name: sizes(kind) for kind in KINDS}
    rows = [
        (form[f"{prefix}{kind.name}"], stored[kind.name][bool(prefix)])
        for prefix in ("", "temporary_")
        for kind in KINDS
    ]
    page = "upkeep/_retention.html" if "HX-Request" in request.headers else "upkeep/retention.html"
    return render_form(request, page, form, rows=rows)
