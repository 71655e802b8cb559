from django.contrib.auth.password_validation import MinimumLengthValidator
from django.utils.translation import gettext as _


class LongEnough(MinimumLengthValidator):
    """Django's own message is missing from its Chinese catalog."""

    def get_error_message(self) -> str:
        return _("This password is too short. Use at least {count} characters.").format(
            count=self.min_length
        )
