from functools import cached_property

import msgspec
from django.db import models
from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.models.studies import Batch, Study
from annotation.rubric.kinds import Check


class Purpose(models.TextChoices):
    INDEPENDENT = "independent", _("Independent")
    SECOND_LOOK = "second_look", _("Second look")
    PRACTICE = "practice", _("Practice")
    GOLD = "gold", _("Gold")


# Every rater answers these, so they take no seat and enter no figure.
EXERCISES = (Purpose.PRACTICE, Purpose.GOLD)


class Document(models.Model):
    """A context, stored once however many tasks share it."""

    study = models.ForeignKey(Study, models.PROTECT, db_index=False, related_name="+")
    digest = models.CharField(max_length=32)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="one_document")]


class Task(models.Model):
    """One wording of a task. Rows with equal `key` are one task to the statistics."""

    study = models.ForeignKey(Study, models.PROTECT, db_index=False, related_name="tasks")
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="+")
    key = models.CharField(max_length=300)
    # Of the prompt, context, reference and checks.
    digest = models.CharField(max_length=32)
    scenario = models.CharField(max_length=300, blank=True)
    split = models.CharField(max_length=100, blank=True)
    tags = models.JSONField(default=list)
    checklist = models.JSONField(default=list)
    context = models.ForeignKey(Document, models.PROTECT, null=True, related_name="+")
    prompt = models.TextField(blank=True)
    reference = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["study", "key"], name="task_by_key")]

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        return msgspec.convert(self.checklist, tuple[Check, ...])


class ItemQuerySet(models.QuerySet["Item"]):
    def of(self, study: Study) -> "ItemQuerySet":
        """The study's items, less those of an import that is under way."""
        return self.filter(study=study).exclude(
            batch__in=Batch.objects.filter(study=study, published=False).values("pk")
        )

    def unsealed(self, study: Study) -> "ItemQuerySet":
        """The items whose ratings, rulings, verdicts and dispute state may be shown to a researcher."""
        sealed = study.spec.sealed_splits
        return self.of(study).exclude(task__split__in=sealed) if sealed else self.of(study)


class Item(models.Model):
    """A response or a pair. The texts are in `Response`, which keeps this often-updated row small."""

    class State(models.TextChoices):
        OPEN = "open", _("Being rated")
        AGREED = "agreed", _("Agreed")
        DISPUTED = "disputed", _("Disputed")
        RULED = "ruled", _("Ruled on")

    study = models.ForeignKey(Study, models.PROTECT, db_index=False, related_name="+")
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="+")
    task = models.ForeignKey(Task, models.PROTECT, related_name="items")
    source_id = models.CharField(max_length=300)
    model = models.CharField(max_length=200)
    family = models.CharField(max_length=200, blank=True)
    model_b = models.CharField(max_length=200, blank=True)
    family_b = models.CharField(max_length=200, blank=True)
    length = models.PositiveIntegerField(default=0)
    length_b = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True)
    latency = models.FloatField(null=True)
    failure = models.CharField(max_length=200, blank=True)
    # Of the task's texts and the responses.
    digest = models.CharField(max_length=32)
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.INDEPENDENT)

    # People rate it: it is in a sample, was sent to them, or the whole study is rated.
    queued = models.BooleanField(default=True)
    # A random place in the queue, from 0 to 1.
    position = models.FloatField()
    # A seat came free, perhaps behind the raters' cursors.
    returned = models.BooleanField(default=False)
    seats = models.PositiveSmallIntegerField()
    # Neither held nor rated.
    open_seats = models.PositiveSmallIntegerField()
    rated = models.PositiveSmallIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    # A researcher sent it to the arbiter. That counts as a flag.
    referred = models.BooleanField(default=False)
    severity = models.FloatField(default=0)
    # Grows with every new or revised rating, so the arbiter can tell that the votes changed.
    votes_version = models.PositiveIntegerField(default=0)

    objects = ItemQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "source_id", "model"], name="one_item"),
            models.CheckConstraint(
                condition=Q(rated__lte=F("seats") - F("open_seats")), name="never_overfilled"
            ),
        ]
        indexes = [
            models.Index(fields=["study", "id"], name="item_by_study"),
            models.Index(
                fields=["study", "position"], condition=Q(queued=True, open_seats__gt=0), name="item_open"
            ),
            models.Index(fields=["study", "position"], condition=Q(returned=True), name="item_returned"),
            models.Index(
                fields=["study", "-severity", "position"], condition=Q(state="disputed"), name="item_disputed"
            ),
            models.Index(fields=["study", "purpose"], condition=~Q(purpose="independent"), name="item_special"),
        ]

    @property
    def key(self) -> tuple[str, str]:
        return (self.source_id, self.model)


class Response(models.Model):
    """An item's texts, exactly as imported."""

    item = models.OneToOneField(Item, models.PROTECT, primary_key=True, related_name="response")
    text = models.TextField(blank=True)
    text_b = models.TextField(blank=True)
    expected = models.JSONField(default=dict)
    explanation = models.TextField(blank=True)
    metadata = models.JSONField(default=dict)


class Sample(models.Model):
    """A frozen choice of items to rate. `design` says how they were drawn."""

    study = models.ForeignKey(Study, models.PROTECT, related_name="samples")
    name = models.CharField(max_length=200)
    design = models.JSONField(default=dict)
    frozen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_sample_of_a_name")]


class SampleItem(models.Model):
    """One item that a sample speaks for, drawn or not."""

    sample = models.ForeignKey(Sample, models.PROTECT, db_index=False, related_name="entries")
    item = models.ForeignKey(Item, models.PROTECT, related_name="sample_entries")
    probability = models.FloatField(null=True)
    selected = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sample", "item"], name="once_in_a_sample")]
