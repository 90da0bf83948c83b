from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.models.studies import Study


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=User.normalize_username(username or ""))


class User(AbstractBaseUser):
    username = models.CharField(_("Username"), max_length=150, unique=True)
    # The username as its owner typed it, with capitals.
    spelling = models.CharField(max_length=150, blank=True)
    language = models.CharField(max_length=5, blank=True)
    is_admin = models.BooleanField(default=False)
    is_active = models.BooleanField(default=True)

    objects = UserManager()

    USERNAME_FIELD = "username"

    @property
    def name(self) -> str:
        return self.spelling or self.username

    @classmethod
    def normalize_username(cls, username: str) -> str:
        return super().normalize_username(username).strip().casefold()


class Member(models.Model):
    """A person in one study. One who is known only from an imported file has no user."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="memberships")
    # The `rater` of the study's files.
    name = models.CharField(max_length=200)
    is_rater = models.BooleanField(default=False)
    is_arbiter = models.BooleanField(default=False)
    is_researcher = models.BooleanField(default=False)
    # Stays on when the researcher's role is taken away: what was seen stays seen.
    saw_models = models.BooleanField(default=False)
    active = models.BooleanField(default=True)
    # Every open item before this position has been dealt to this person, or is marked `returned`.
    cursor = models.FloatField(default=0)
    joined_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "user"], name="one_membership"),
            models.UniqueConstraint(fields=["study", "name"], name="one_member_of_a_name"),
        ]


class Invitation(models.Model):
    """A single-use link. Only the hash of its token is kept."""

    class Kind(models.TextChoices):
        ADMIN = "admin"
        MEMBER = "member"
        PASSWORD = "password"

    kind = models.CharField(max_length=10, choices=Kind)
    token_hash = models.CharField(max_length=64, unique=True)
    study = models.ForeignKey(Study, models.PROTECT, null=True, related_name="invitations")
    roles = models.JSONField(default=list)
    # The person's name in the study. An imported rater of that name is taken over, with their ratings.
    name = models.CharField(max_length=200, blank=True)
    # Whose password the link resets.
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
