from django.db import models
from django.utils import timezone

from annotation.models import Batch, Item, Study
from annotation.records import JudgeRecord


class Judge(models.Model):
    """One version of a judge. It never changes once it has a verdict."""

    class Kind(models.TextChoices):
        IMPORTED = "imported"
        LLM = "llm"
        PANEL = "panel"
        FIELD_MATCH = "field_match"

    study = models.ForeignKey(Study, models.PROTECT, related_name="judges")
    name = models.CharField(max_length=200)
    version = models.CharField(max_length=100, default="1")
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.IMPORTED)
    family = models.CharField(max_length=200, blank=True)
    # The import that brought it. The judge is hidden until that is published.
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, related_name="+")
    settings = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name", "version"], name="one_judge_version")]

    @property
    def record(self) -> JudgeRecord:
        panel = self.kind == self.Kind.PANEL or bool(self.settings.get("panel"))
        return JudgeRecord(name=self.name, version=self.version, family=self.family, panel=panel)


class Verdict(models.Model):
    """A judge's answers on one item. Any status but "ok" has none."""

    judge = models.ForeignKey(Judge, models.PROTECT, db_index=False, related_name="verdicts")
    item = models.ForeignKey(Item, models.PROTECT, related_name="verdicts")
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, db_index=False, related_name="+")
    repeat = models.PositiveSmallIntegerField(default=1)
    order = models.CharField(max_length=2, blank=True)
    status = models.CharField(max_length=20, default="ok")
    answers = models.JSONField(default=dict)
    explanation = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "item", "repeat", "order"], name="one_verdict")]
