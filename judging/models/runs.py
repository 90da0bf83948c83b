from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from annotation.models import Item, Sample, Study, User
from judging.models.connections import Connection
from judging.models.verdicts import Judge


class Status(models.TextChoices):
    """How a call ended. Only `ok` has an answer."""

    OK = "ok", pgettext_lazy("a call", "Answered")
    REFUSED = "refused", pgettext_lazy("a call", "Refused")
    FILTERED = "filtered", pgettext_lazy("a call", "Filtered")
    TRUNCATED = "truncated", pgettext_lazy("a call", "Reply cut short")
    PROMPT_CUT = "prompt_cut", pgettext_lazy("a call", "Prompt cut short")
    UNREADABLE = "unreadable", pgettext_lazy("a call", "Unreadable")
    FAILED = "failed", pgettext_lazy("a call", "Failed")


class Run(models.Model):
    """Calls to one model: for a judge's verdicts or, with no judge, for responses."""

    class State(models.TextChoices):
        TRIAL = "trial", pgettext_lazy("a run", "Trial")
        READY = "ready", pgettext_lazy("a run", "Not started")
        RUNNING = "running", pgettext_lazy("a run", "Running")
        PAUSED = "paused", pgettext_lazy("a run", "Paused")
        FINISHING = "finishing", pgettext_lazy("a run", "Finishing")
        DONE = "done", pgettext_lazy("a run", "Finished")
        CANCELED = "canceled", pgettext_lazy("a run", "Canceled")

    class Halt(models.TextChoices):
        """Why a run paused by itself."""

        CAP = "cap", _("The next call could pass the spending cap. Raise the cap to go on.")
        KEY = "key", _("The key is missing or was refused. An administrator can mend it in the connection.")
        QUOTA = "quota", _("The provider’s credit or quota is spent.")
        ADDRESS = "address", _("The provider does not know this model or address.")
        UNREACHABLE = "unreachable", _("The provider cannot be reached.")
        LIMITED = "limited", _("The provider keeps asking for a pause.")
        FAILURES = "failures", _("Many calls in a row have failed.")
        UNPRICED = "unpriced", _("The cost of calls is unknown, so the cap cannot be kept.")
        RUBRIC = "rubric", _("The rubric has changed. Cancel this run and start another.")
        INTERNAL = "internal", _("The results could not be saved.")

    study = models.ForeignKey(Study, models.PROTECT, related_name="runs")
    connection = models.ForeignKey(Connection, models.PROTECT, related_name="runs")
    judge = models.ForeignKey(Judge, models.PROTECT, null=True, related_name="runs")
    # The judge's name, or the name that collected responses get as their model.
    name = models.CharField(max_length=200)
    model = models.CharField(max_length=200)
    # Sent with every call.
    parameters = models.JSONField(default=dict)
    # Of collected responses.
    family = models.CharField(max_length=200, blank=True)
    system_prompt = models.TextField(blank=True)
    split = models.CharField(max_length=100, blank=True)
    sample = models.ForeignKey(Sample, models.PROTECT, null=True, related_name="+")
    repeats = models.PositiveSmallIntegerField(default=1)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    language = models.CharField(max_length=5, default="en")
    # A command makes the calls. Workers keep off: its key may be in that terminal's environment alone.
    by_command = models.BooleanField(default=False)

    state = models.CharField(max_length=10, choices=State, default=State.TRIAL, db_index=True)
    halt = models.CharField(max_length=12, choices=Halt, blank=True)
    halt_detail = models.TextField(blank=True)
    # It got past its trial, and so its results count.
    started = models.BooleanField(default=False)
    # Every call has its row.
    planned = models.BooleanField(default=False)
    total = models.PositiveIntegerField(default=0)
    # Status -> how many calls ended so.
    counts = models.JSONField(default=dict)
    # Calls that failed, and calls that were told to wait, since the last one that got through.
    failures_in_a_row = models.PositiveIntegerField(default=0)
    waits_in_a_row = models.PositiveIntegerField(default=0)

    cap = models.FloatField(null=True)
    # None while no call's cost is known.
    spent = models.FloatField(null=True)
    dearest_call = models.FloatField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    seconds = models.FloatField(default=0)
    # Characters of study text in an average call.
    mean_size = models.FloatField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["judge"], condition=~Q(state__in=["done", "canceled"]), name="one_open_run_of_a_judge"
            )
        ]

    @property
    def done(self) -> int:
        return sum(self.counts.values())

    @property
    def failed(self) -> int:
        return self.done - self.counts.get(Status.OK, 0)

    @property
    def busy(self) -> bool:
        return self.state in (self.State.TRIAL, self.State.RUNNING, self.State.FINISHING)

    @property
    def currency(self) -> str:
        return self.connection.currency

    def count(self, status: str, change: int = 1) -> None:
        self.counts[status] = self.counts.get(status, 0) + change


UNSTARTED = (Run.State.TRIAL, Run.State.READY)
ENDED = (Run.State.DONE, Run.State.CANCELED)


class Call(models.Model):
    """One verdict or response to get. It is open until it has a status."""

    run = models.ForeignKey(Run, models.PROTECT, db_index=False, related_name="calls")
    item = models.ForeignKey(Item, models.PROTECT, null=True, related_name="+")
    # What a response is collected for: see judging/generation.py.
    task = models.JSONField(default=dict)
    repeat = models.PositiveSmallIntegerField(default=1)
    order = models.CharField(max_length=2, blank=True)
    trial = models.BooleanField(default=False)
    status = models.CharField(max_length=12, choices=Status, blank=True)
    problem = models.TextField(blank=True)
    errors = models.PositiveSmallIntegerField(default=0)
    # Until then the call takes one of its connection's places: in flight, or waiting to be tried again.
    held_until = models.DateTimeField(null=True)
    holder = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "item", "repeat", "order"], name="one_call")]
        indexes = [
            models.Index(fields=["run", "id"], name="call_by_run"),
            models.Index(fields=["run", "status", "id"], name="call_by_status"),
            models.Index(fields=["run", "id"], condition=Q(trial=True), name="call_of_a_trial"),
            models.Index(fields=["held_until"], condition=Q(held_until__isnull=False), name="call_held"),
        ]

    @property
    def subject(self) -> str:
        """The id of its item, or of the item that it is to make."""
        return self.item.source_id if self.item else self.task["id"]


class Exchange(models.Model):
    """What was sent for a call and what came back. A call that was tried again has several."""

    call = models.ForeignKey(Call, models.PROTECT, related_name="exchanges")
    # Long texts stand in it as references to passages.
    request = models.JSONField()
    # 0 if nothing came back.
    http_status = models.PositiveSmallIntegerField()
    reply = models.TextField(blank=True)
    input_tokens = models.PositiveIntegerField(null=True)
    output_tokens = models.PositiveIntegerField(null=True)
    cost = models.FloatField(null=True)
    latency = models.FloatField()
    at = models.DateTimeField(default=timezone.now)


class Passage(models.Model):
    """A long text that many requests share, such as a contract or the guidelines."""

    study = models.ForeignKey(Study, models.PROTECT, db_index=False, related_name="+")
    digest = models.CharField(max_length=32)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="one_passage")]
