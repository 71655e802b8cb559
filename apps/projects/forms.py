"""These forms only read input; the rules are in the services."""

from functools import cache
from typing import TYPE_CHECKING, Any
from zoneinfo import available_timezones

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from apps.projects.models import Project, Role, Scope, User

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise as Words

ROLE_MEANINGS = {
    Role.VIEWER: gettext_lazy("Reads workflows, runs, logs and results."),
    Role.OPERATOR: gettext_lazy("Also triggers, repairs and backfills runs."),
    Role.DEVELOPER: gettext_lazy("Also edits, runs and submits tasks."),
    Role.ADMIN: gettext_lazy(
        "Also manages members, global parameters, alert channels and data sources."
    ),
}


@cache
def _timezones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


class TimezoneInput(forms.TextInput):
    template_name = "components/timezone_input.html"

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        attrs = {**(attrs or {}), "list": "timezones", "autocomplete": "off"}
        return {**super().get_context(name, value, attrs), "timezones": _timezones()}


def _password_field(
    label: "Words", autocomplete: str, help_text: "Words" = "", *, required: bool = True
) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(
        label=label,
        strip=False,
        max_length=1000,
        widget=widget,
        help_text=help_text,
        required=required,
    )


def _email_field() -> forms.EmailField:
    help_text = gettext_lazy("Optional. Where a password reset is sent, if mail is set up.")
    return forms.EmailField(
        label=gettext_lazy("Mail address"), required=False, max_length=254, help_text=help_text
    )


def _site_admin_field() -> forms.BooleanField:
    help_text = gettext_lazy("Creates users and projects, and is an admin of every project.")
    return forms.BooleanField(label=gettext_lazy("Site admin"), required=False, help_text=help_text)


def _username_field(label: "Words") -> forms.CharField:
    typing = {"autofocus": True, "autocapitalize": "none", "autocomplete": "username"}
    return forms.CharField(label=label, max_length=254, widget=forms.TextInput(typing))


class SignInForm(forms.Form):
    username = _username_field(gettext_lazy("Username"))
    password = _password_field(gettext_lazy("Password"), "current-password")


class ForgotForm(forms.Form):
    name = _username_field(gettext_lazy("Username or mail address"))


class NewPasswordForm(forms.Form):
    password = _password_field(
        gettext_lazy("New password"), "new-password", gettext_lazy("At least 8 characters.")
    )
    again = _password_field(gettext_lazy("New password again"), "new-password")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError(_("The two passwords differ. Type them again."))


class CurrentPasswordForm(forms.Form):
    current = _password_field(gettext_lazy("Current password"), "current-password")


class OwnPasswordForm(NewPasswordForm, CurrentPasswordForm):
    field_order = ["current"]


class NewUserForm(forms.Form):
    username = forms.CharField(
        label=gettext_lazy("Username"),
        max_length=150,
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    password = _password_field(
        gettext_lazy("Password"),
        "new-password",
        gettext_lazy("At least 8 characters. Leave it empty for a link where they choose one."),
        required=False,
    )
    email = _email_field()
    site_admin = _site_admin_field()


class UserForm(forms.Form):
    email = _email_field()
    active = forms.BooleanField(
        label=gettext_lazy("Active"),
        required=False,
        help_text=gettext_lazy("A deactivated user cannot sign in or use their tokens."),
    )
    site_admin = _site_admin_field()


class TokenForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        help_text=gettext_lazy("What will use it, so that you know later what to revoke."),
    )
    scope = forms.TypedChoiceField(
        label=gettext_lazy("Scope"),
        choices=[
            (Scope.READ, gettext_lazy("Read: runs, logs and results")),
            (Scope.OPERATE, gettext_lazy("Operate: also trigger, repair and backfill")),
            (Scope.DEVELOP, gettext_lazy("Develop: also apply and submit")),
            (Scope.ALL, gettext_lazy("Everything that you may do")),
        ],
        coerce=lambda value: Scope(int(value)),
        initial=Scope.READ,
        help_text=gettext_lazy("It can never do more than your own role allows."),
    )
    days = forms.TypedChoiceField(
        label=gettext_lazy("Expires"),
        choices=[
            (7, gettext_lazy("In 7 days")),
            (30, gettext_lazy("In 30 days")),
            (90, gettext_lazy("In 90 days")),
            (365, gettext_lazy("In a year")),
            (0, gettext_lazy("Never")),
        ],
        coerce=int,
        initial=90,
    )

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.fields["projects"] = forms.ModelMultipleChoiceField(
            Project.objects.open_to(user),
            label=gettext_lazy("Only for these projects"),
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text=gettext_lazy("With none ticked, it is for all of yours."),
        )


class ProjectForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"), help_text=gettext_lazy("It is part of the project's address.")
    )
    timezone = forms.CharField(
        label=gettext_lazy("Time zone"),
        max_length=100,
        widget=TimezoneInput,
        help_text=gettext_lazy(
            "Schedules and date parameters use it, unless a workflow has its own."
        ),
    )


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        label=gettext_lazy("Role"),
        choices=Role.choices,
        coerce=lambda value: Role(int(value)),
        initial=Role.DEVELOPER,
    )


class MemberForm(RoleForm):
    field_order = ["user"]

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        others = User.objects.filter(is_active=True).exclude(memberships__project=project)
        self.fields["user"] = forms.ModelChoiceField(
            others.order_by("username"),
            label=gettext_lazy("User"),
            empty_label=_("Choose a user"),
            help_text=_("Someone missing? A site admin creates users."),
            error_messages={"invalid_choice": _("Choose an active user who is not yet a member.")},
        )
        self.order_fields(self.field_order)
