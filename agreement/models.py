from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from annotation.models import Study


class KeptResult(models.Model):
    """The last result of a slow computation on a study. It can always be built again."""

    study = models.ForeignKey(Study, models.PROTECT, db_index=False, related_name="+")
    # Of the function, its arguments, the study's settings and the code.
    key = models.CharField(max_length=64)
    value = models.TextField(blank=True)
    # The study's, from before its data was read.
    data_version = models.BigIntegerField(default=-1)
    built_at = models.DateTimeField(null=True)
    # The token of the last job that was asked to build it.
    job = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="one_kept_result")]


class RecordQuerySet(models.QuerySet[Any]):
    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A validation's record never changes.")

    update = delete = refuse


class Record(models.Model):
    """Written once. It names people and judges in words, so that it outlives them."""

    # A person's name. A command has none.
    by = models.CharField(max_length=150, blank=True)
    at = models.DateTimeField(default=timezone.now)

    objects = RecordQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, **kwargs: Any) -> None:
        kwargs["force_insert"] = True
        super().save(**kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        RecordQuerySet().refuse()


class Validation(Record):
    """What a judge is to be held to, frozen before the figures are seen."""

    study = models.ForeignKey(Study, models.PROTECT, db_index=False, related_name="validations")
    number = models.PositiveIntegerField()
    judge = models.CharField(max_length=200)
    version = models.CharField(max_length=100)
    # Of the judge's prompt and settings, which can still be edited until its first verdict.
    judge_digest = models.CharField(max_length=64)
    sample = models.CharField(max_length=200, blank=True)
    split = models.CharField(max_length=100, blank=True)
    criteria = models.JSONField()
    thresholds = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="one_validation_of_a_number")]

    @property
    def label(self) -> str:
        return f"{self.judge}@{self.version}"


class Outcome(Record):
    """A validation's decision, with all that it rested on."""

    validation = models.OneToOneField(Validation, models.PROTECT, primary_key=True, related_name="outcome")
    decision = models.CharField(max_length=12)
    data_hash = models.CharField(max_length=64)
    # The judge's repeats that were used.
    first_repeat = models.PositiveSmallIntegerField()
    last_repeat = models.PositiveSmallIntegerField()
    # Split -> the decisions that it had served, this one included. Without splits, "" stands for the sample.
    uses = models.JSONField()
    # The study's settings then, and the Report of this judge alone, without raters' names.
    settings = models.JSONField()
    report = models.TextField()
    drift = models.JSONField(null=True)


class Approval(Record):
    outcome = models.OneToOneField(Outcome, models.PROTECT, primary_key=True, related_name="approval")
