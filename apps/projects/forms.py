"""These forms only read input; the rules are in the services."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from apps.projects.accounts import find_user
from apps.projects.models import Project, Role, User

ROLE_MEANINGS = {
    Role.VIEWER: "Reads workflows, runs, logs and results.",
    Role.OPERATOR: "Also triggers, repairs and backfills runs.",
    Role.DEVELOPER: "Also edits, runs and submits tasks.",
    Role.ADMIN: "Also manages members, global parameters, alert channels and data sources.",
}
SITE_ADMIN_HELP = "Creates users and projects, and is an admin of every project."


@cache
def _timezones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})


class TimezoneInput(forms.TextInput):
    template_name = "components/timezone_input.html"

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        attrs = {**(attrs or {}), "list": "timezones", "autocomplete": "off"}
        return {**super().get_context(name, value, attrs), "timezones": _timezones()}


def _password_field(label: str, autocomplete: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(
        label=label, strip=False, max_length=1000, widget=widget, help_text=help_text
    )


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That username and password don't match an active user. Try again, or "
        "ask a site admin for a new password.",
    }

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        user = find_user(typed)
        return user.username if user else typed


class NewPasswordForm(forms.Form):
    password = _password_field("New password", "new-password", "At least 8 characters.")
    again = _password_field("New password again", "new-password")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two passwords differ. Type them again.")


class OwnPasswordForm(NewPasswordForm):
    current = _password_field("Current password", "current-password")
    field_order = ["current"]

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.user = user

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("This is not your current password. Type it again.")


class NewUserForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    password = _password_field("Password", "new-password", "At least 8 characters.")
    site_admin = forms.BooleanField(required=False, help_text=SITE_ADMIN_HELP)


class UserForm(forms.Form):
    active = forms.BooleanField(
        required=False, help_text="A deactivated user cannot sign in or use their tokens."
    )
    site_admin = forms.BooleanField(required=False, help_text=SITE_ADMIN_HELP)


class TokenForm(forms.Form):
    name = forms.CharField(help_text="What will use it, so that you know later what to revoke.")


class ProjectForm(forms.Form):
    name = forms.CharField(help_text="It is part of the project's address.")
    timezone = forms.CharField(
        label="Time zone",
        initial="UTC",
        max_length=100,
        widget=TimezoneInput,
        help_text="Schedules and date parameters use it, unless a workflow has its own.",
    )


class RoleForm(forms.Form):
    role = forms.TypedChoiceField(
        choices=Role.choices, coerce=lambda value: Role(int(value)), initial=Role.DEVELOPER
    )


class MemberForm(RoleForm):
    field_order = ["user"]

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        others = User.objects.filter(is_active=True).exclude(memberships__project=project)
        self.fields["user"] = forms.ModelChoiceField(
            others.order_by("username"),
            empty_label="Choose a user",
            help_text="Someone missing? A site admin creates users.",
            error_messages={"invalid_choice": "Choose an active user who is not yet a member."},
        )
        self.order_fields(self.field_order)
