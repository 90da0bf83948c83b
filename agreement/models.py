from django.db import models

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
