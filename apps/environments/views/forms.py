from django import forms
from django.utils.translation import gettext_lazy as _

EXAMPLE = "pandas==2.2.3\nscikit-learn>=1.5\nrequests[socks]"


class EnvironmentForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Tasks pick it by this name, which cannot be changed."),
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off", "placeholder": "ml"}),
    )
    text = forms.CharField(
        label=_("Packages"),
        required=False,
        help_text=_(
            "One a line, or paste a requirements file. Pin versions so that every worker builds "
            "the same. pyarrow and the dateloom module are always there."
        ),
        widget=forms.Textarea(
            {"rows": 10, "class": "mono", "spellcheck": "false", "placeholder": EXAMPLE}
        ),
    )
