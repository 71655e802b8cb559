"""These forms only read input; the rules are in the services."""

from datetime import time
from typing import Any

from django import forms
from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.alerts.models import Channel, Rule
from apps.studio.schedules.fields import read_time


class ChannelForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"), help_text=gettext_lazy("Who reads it, such as Data on-call.")
    )
    # Readable while it is typed, but like a password never sent back.
    address = forms.CharField(
        label=gettext_lazy("Address"),
        widget=forms.PasswordInput({"type": "text", "autocomplete": "off", "spellcheck": "false"}),
    )

    def __init__(self, channel: Channel, data: Any) -> None:
        super().__init__(data, initial={"name": channel.name})
        address = self.fields["address"]
        address.required = not channel.pk
        address.help_text = (
            _("Leave it empty to keep the stored address.")
            if channel.pk
            else _("It is stored encrypted and never shown again.")
        )


class RuleForm(forms.Form):
    on_failure = forms.BooleanField(
        label=gettext_lazy("Failure"),
        required=False,
        help_text=gettext_lazy(
            "A task fails with no retry left, or the scheduler sets a workflow aside."
        ),
    )
    on_recovery = forms.BooleanField(
        label=gettext_lazy("Recovery"),
        required=False,
        help_text=gettext_lazy("The first success after that."),
    )
    done_by = forms.CharField(
        label=gettext_lazy("Not done by"),
        required=False,
        max_length=20,
        widget=forms.TextInput({"placeholder": "HH:MM"}),
        help_text=gettext_lazy("In the workflow's time zone."),
    )
    done_within = forms.IntegerField(
        label=gettext_lazy("Not done within (minutes)"),
        required=False,
        help_text=gettext_lazy("Counted from the plan time."),
    )

    def __init__(self, rule: Rule, data: Any) -> None:
        channels = rule.project.channels.all()
        initial = {
            "channel": rule.channel_id or channels.last(),
            "on_failure": rule.on_failure,
            "on_recovery": rule.on_recovery,
            "done_by": "" if rule.done_by is None else f"{rule.done_by:%H:%M}",
            "done_within": rule.done_within,
            "workflow_ids": rule.workflow_ids,
        }
        super().__init__(data, initial=initial)
        workflows = rule.project.workflows.order_by("name")
        # A deleted one stays listed where it is ticked, or saving would widen the rule to all.
        listed = workflows.filter(deleted_at=None) | workflows.filter(pk__in=rule.workflow_ids)
        self.workflows = list(listed.values_list("pk", "name"))
        self.fields["channel"] = forms.ModelChoiceField(
            channels, label=_("Channel"), empty_label=None
        )
        self.fields["workflow_ids"] = forms.TypedMultipleChoiceField(
            label=_("Workflows"),
            choices=self.workflows,
            coerce=int,
            required=False,
        )

    def workflow_boxes(self) -> SafeString:
        """The ticked ones first. A widget would render a template for each of thousands."""
        ticked = set(map(str, self["workflow_ids"].value()))
        boxes = ((pk, " checked" * (str(pk) in ticked), name) for pk, name in self.workflows)
        return format_html_join(
            "",
            '<label class="check"><input type="checkbox" name="workflow_ids" value="{}"{}>'
            "{}</label>",
            sorted(boxes, key=lambda box: not box[1]),
        )

    def clean_done_by(self) -> time | None:
        typed = self.cleaned_data["done_by"]
        try:
            return read_time(typed) if typed else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None
