import secrets
from datetime import timedelta
from functools import cached_property

from django.conf import settings as django_settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation import sql
from annotation.rubric.spec import StudySpec, parse_spec


def new_token() -> str:
    return secrets.token_hex(16)


class Study(models.Model):
    class State(models.TextChoices):
        OPEN = "open", _("Open")
        CLOSED = "closed", _("Closed")
        ARCHIVED = "archived", _("Archived")

    slug = models.SlugField(unique=True, allow_unicode=True, max_length=80)
    # Raters' URLs carry this, because a slug may name the models.
    code = models.CharField(max_length=32, unique=True, default=new_token)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    settings = models.JSONField()
    rubric_version = models.PositiveIntegerField(default=1)
    # Name -> stated family of every model that answered. The masker reads it.
    model_names = models.JSONField(default=dict)
    # False until the first import is published.
    ready = models.BooleanField(default=True)
    item_count = models.PositiveIntegerField(default=0)
    # Grows whenever a report could change. Save a study with `update_fields`, or this is set back.
    data_version = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    @cached_property
    def spec(self) -> StudySpec:
        return parse_spec(self.settings)

    @property
    def title(self) -> str:
        return self.settings.get("title") or self.slug

    def touch(self) -> None:
        """Mark kept reports as stale. This locks the study's row, so call it last in a transaction."""
        sql.change("UPDATE annotation_study SET data_version = data_version + 1 WHERE id = %s", self.pk)


class RubricVersion(models.Model):
    """The settings as they stood when the rubric or the guidelines were last reworded."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="rubric_versions")
    number = models.PositiveIntegerField()
    settings = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_rubric_version")]


class Batch(models.Model):
    """One import. Its rows are written in short transactions, and are hidden until it is published."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="batches")
    published = models.BooleanField(default=False)
    # Renewed with every write, so a batch whose process died can be told from a slow one.
    touched_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study"], condition=models.Q(published=False), name="one_import_at_a_time"
            )
        ]

    @property
    def abandoned(self) -> bool:
        """Whether to take an unpublished import for dead. One that is only slow fails at its next step."""
        return self.touched_at < timezone.now() - timedelta(seconds=30)


class Event(models.Model):
    """A line of the audit log. A command has no user."""

    study = models.ForeignKey(Study, models.PROTECT, null=True, db_index=False, related_name="events")
    user = models.ForeignKey(django_settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=40)
    details = models.JSONField(default=dict)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["study", "id"], name="event_by_study"),
            models.Index(fields=["study", "action", "id"], name="event_by_action"),
        ]
