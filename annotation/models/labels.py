from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from annotation.models.items import Item, Purpose
from annotation.models.people import Member


class Seat(models.Model):
    """An item dealt to a person, as rater or as arbiter.

    The row outlives the hold, and there is one per item and person. So nobody rates an item twice,
    arbitrates what they rated, or rates what they saw the votes on.
    """

    class Role(models.TextChoices):
        RATER = "rater"
        ARBITER = "arbiter"

    class State(models.TextChoices):
        HELD = "held"
        DONE = "done"
        SKIPPED = "skipped"
        EXPIRED = "expired"
        DECLINED = "declined"

    class Reason(models.TextChoices):
        CONFLICT = "conflict", _("Conflict of interest")
        FIELD = "field", _("Outside my field")

    item = models.ForeignKey(Item, models.PROTECT, db_index=False, related_name="+")
    member = models.ForeignKey(Member, models.PROTECT, db_index=False, related_name="seats")
    role = models.CharField(max_length=8, choices=Role, default=Role.RATER)
    state = models.CharField(max_length=8, choices=State, default=State.HELD)
    # All that the browser knows the item by. An imported rating has none.
    token = models.CharField(max_length=32, null=True)  # noqa: DJ001
    # The pair is shown with `response_b` first.
    swapped = models.BooleanField(default=False)
    held_until = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(default=timezone.now)
    decline_reason = models.CharField(max_length=20, choices=Reason, blank=True)
    draft = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "member"], name="one_seat_per_person"),
            models.UniqueConstraint(
                fields=["token"], condition=Q(token__isnull=False), name="one_seat_per_token"
            ),
            models.UniqueConstraint(
                fields=["item"], condition=Q(role="arbiter", state="held"), name="one_arbiter"
            ),
        ]
        indexes = [
            models.Index(fields=["member", "role", "state", "changed_at"], name="seat_by_member"),
            # A person's own history and count, however many of their ratings were imported.
            models.Index(
                fields=["member", "role", "state", "changed_at", "token"],
                condition=Q(token__isnull=False),
                name="seat_dealt",
            ),
            models.Index(fields=["held_until"], condition=Q(held_until__isnull=False), name="seat_hold"),
        ]


class Label(models.Model):
    """What a person submitted. An edit adds a revision, and only turns `current` off on the old one."""

    revision = models.PositiveIntegerField(default=1)
    current = models.BooleanField(default=True)
    answers = models.JSONField()
    note = models.TextField(blank=True)
    seconds = models.FloatField(null=True)
    order = models.CharField(max_length=2, blank=True)
    unblinded = models.BooleanField(default=False)
    rubric_version = models.PositiveIntegerField(null=True)
    submitted_at = models.DateTimeField(null=True, default=timezone.now)

    class Meta:
        abstract = True


class Rating(Label):
    item = models.ForeignKey(Item, models.PROTECT, db_index=False, related_name="ratings")
    rater = models.ForeignKey(Member, models.PROTECT, related_name="ratings")
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.INDEPENDENT)
    flagged = models.BooleanField(default=False)
    marks = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item", "rater", "purpose", "revision"], name="one_rating_revision"
            ),
            models.UniqueConstraint(
                fields=["item", "rater", "purpose"], condition=Q(current=True), name="one_rating_per_person"
            ),
        ]


class Ruling(Label):
    class Cause(models.TextChoices):
        SLIP = "slip", _("Rater’s slip")
        GUIDELINES = "guidelines", _("Gap in the guidelines")
        AMBIGUOUS = "ambiguous", _("Ambiguous item")

    item = models.ForeignKey(Item, models.PROTECT, db_index=False, related_name="rulings")
    # A final label imported from elsewhere has no arbiter.
    arbiter = models.ForeignKey(Member, models.PROTECT, null=True, related_name="rulings")
    cause = models.CharField(max_length=10, choices=Cause, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["item", "revision"], name="one_ruling_revision"),
            models.UniqueConstraint(fields=["item"], condition=Q(current=True), name="one_ruling"),
        ]
