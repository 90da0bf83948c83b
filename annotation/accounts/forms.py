from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.utils.translation import gettext_lazy as _

from annotation.models import User

PASSWORD_HELP = _("At least 10 characters. A few unrelated words make a good password.")


class SignInForm(auth_forms.AuthenticationForm):
    error_messages = auth_forms.AuthenticationForm.error_messages | {
        "invalid_login": _("The username or the password is wrong.")
    }

    def clean_username(self) -> str:
        """Failures are counted by name, so every spelling of a name must be the same name."""
        return User.normalize_username(self.cleaned_data["username"])


class NewAccountForm(auth_forms.BaseUserCreationForm):
    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": auth_forms.UsernameField}
        help_texts = {"username": _("You will sign in with it. Your name or email address will do.")}
        error_messages = {"username": {"unique": _("This username is taken. If it is yours, sign in first.")}}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        reword(self.fields["password1"], self.fields["password2"])

    def clean_username(self) -> str:
        self.instance.spelling = self.cleaned_data["username"]
        username = User.normalize_username(self.instance.spelling)
        if not username.isprintable():
            raise forms.ValidationError(_("A username cannot hold invisible characters."))
        return username


class NewPasswordForm(auth_forms.SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        reword(self.fields["new_password1"], self.fields["new_password2"])


class ChangePasswordForm(auth_forms.PasswordChangeForm, NewPasswordForm):
    pass


def reword(password: forms.Field, again: forms.Field) -> None:
    password.help_text = PASSWORD_HELP
    again.label, again.help_text = _("The same password again"), ""
