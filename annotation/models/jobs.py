from django.db import models
from django.utils import timezone

from annotation.models.people import User
from annotation.models.studies import Study, new_token


class Job(models.Model):
    """Slow work, such as an import or a report. A worker holds it by a lease that it keeps renewing."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    token = models.CharField(max_length=32, unique=True, default=new_token)
    study = models.ForeignKey(Study, models.PROTECT, null=True, related_name="jobs")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The dotted path of a function that takes the job and returns its result.
    function = models.CharField(max_length=200)
    arguments = models.JSONField(default=dict)
    language = models.CharField(max_length=5, default="en")
    state = models.CharField(max_length=8, choices=State, default=State.WAITING, db_index=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    result = models.JSONField(null=True)
    problems = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
