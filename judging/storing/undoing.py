"""Taking back the last import of files, while nothing rests on it.

Items and verdicts name their batch. Ratings and rulings of older items are told by their ids, which are
above those in the import's line of the log, and by having no seat that was dealt in the browser.
"""

from collections import Counter
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from annotation import audit, seating
from annotation.bulk import chunks, erase, stream
from annotation.errors import Conflict
from annotation.models import Batch, Event, Item, Rating, Ruling, Seat, Study, User
from annotation.models.items import EXERCISES
from judging.storing.store import erase_batch, model_names

# What may have happened since, and takes nothing from the import.
HARMLESS = (
    *("exported", "exported_report", "copied", "settings_changed", "state_changed", "import_undone", "ruled"),
    *("invited", "invitation_revoked", "joined", "roles_changed", "member_removed", "member_renamed"),
    *("password_link", "imported"),
)


def last_import(study: Study) -> Event | None:
    """Its line in the log, if it is of a kind that can be undone."""
    batch = study.batches.filter(published=True).order_by("pk").last()
    if batch is None:
        return None
    return study.events.filter(action="imported", details__undo__batch=batch.pk).first()


def is_built_on(study: Study, event: Event) -> bool:
    """What a quick look shows. Undoing it may find more."""
    dealt = Seat.objects.filter(member__study=study, token__isnull=False)
    later = study.events.filter(pk__gt=event.pk).exclude(action__in=HARMLESS)
    return later.exists() or dealt.filter(item__batch=event.details["undo"]["batch"]).exists()


def undo_import(study: Study, event: Event | None, *, user: User | None) -> None:
    """`event` is the import that the person saw as the last."""
    try:
        with transaction.atomic():
            # Members are locked before items, as in a deal.
            seating.rewind(study)
            if event is None or event != last_import(study):
                raise Conflict(
                    _("Only the last import of files can be undone, unless it replaced a text or had a sample.")
                )
            if study.batches.filter(published=False).exists():
                raise Conflict(_("An import is under way. Try again when it is done."))
            if is_built_on(study, event):
                raise _in_use()
            _remove(study, event)
            audit.record(
                "import_undone", study=study, user=user, **event.details | {"undo": None, "slug": None}
            )
            study.touch()
    except IntegrityError:
        raise _in_use() from None
    seating.resize(Study.objects.get(pk=study.pk))


def _in_use() -> Conflict:
    return Conflict(
        _(
            "The import can no longer be undone: since then, someone has opened one of its items, or the study "
            "has had a sample, a judge’s run, a validation or the like."
        )
    )


def _remove(study: Study, event: Event) -> None:
    added, marks = event.details, event.details["undo"]
    batch = Batch.objects.get(pk=marks["batch"])
    dealt = Seat.objects.exclude(token=None)
    later: list[QuerySet[Any]] = [
        model.objects.filter(item__study=study, pk__gt=marks[name])
        .exclude(item__batch=batch)
        .exclude(Exists(dealt.filter(item=OuterRef("item"), member=OuterRef(person))))
        for model, name, person in ((Rating, "rating", "rater"), (Ruling, "ruling", "arbiter"))
    ]
    older = sorted({item for labels in later for (item,) in stream(labels, "item")})
    own = Item.objects.filter(batch=batch)
    list(own.select_for_update().order_by("pk").values_list("pk"))
    for ids in chunks(older, seating.CHUNK):
        list(Item.objects.filter(pk__in=ids).select_for_update(no_key=True).order_by("pk").values_list("pk"))
        if dealt.filter(item__in=ids, changed_at__gte=event.at).exists():
            raise _in_use()
    # The count proves that these are the import's labels, all of them and no others.
    found = sum(labels.count() for labels in later)
    found += sum(model.objects.filter(item__batch=batch).count() for model in (Rating, Ruling))
    if dealt.filter(item__batch=batch).exists() or found != sum(
        added[k] for k in ("ratings", "rulings", "completed", "corrected")
    ):
        raise _in_use()
    for ids in chunks(older, seating.CHUNK):
        _unlabel(study, ids, *later)
    erase_batch(batch)
    names = Item.objects.filter(study=study).values_list("model", "family", "model_b", "family_b").distinct()
    Study.objects.filter(pk=study.pk).update(
        item_count=F("item_count") - added["items"], model_names=model_names({}, names)
    )


def _unlabel(study: Study, ids: list[int], ratings: QuerySet[Rating], rulings: QuerySet[Ruling]) -> None:
    """Remove these items' imported labels. A label that was completed or corrected goes back a revision."""
    ratings, rulings = ratings.filter(item__in=ids), rulings.filter(item__in=ids)
    seated = ratings.filter(revision=1, purpose=F("item__purpose")).exclude(purpose__in=EXERCISES)
    freed = Counter(seated.values_list("item", flat=True))
    for labels, same in ((ratings, ("item", "rater", "purpose")), (rulings, ("item",))):
        newer = labels.filter(revision=OuterRef("revision") + 1, **{name: OuterRef(name) for name in same})
        before = list(labels.model.objects.filter(Exists(newer), item__in=ids).values_list("pk", flat=True))
        erase(labels.model.objects.filter(pk__in=list(labels.values_list("pk", flat=True))))
        labels.model.objects.filter(pk__in=before).update(current=True)
    labeled = Q(Exists(Rating.objects.filter(item=OuterRef("item"), rater=OuterRef("member"))))
    labeled |= Q(Exists(Ruling.objects.filter(item=OuterRef("item"), arbiter=OuterRef("member"))))
    erase(Seat.objects.filter(item__in=ids, token=None).exclude(labeled))
    for count in {0, *freed.values()}:
        Item.objects.filter(pk__in=[pk for pk in ids if freed[pk] == count]).update(
            rated=F("rated") - count, open_seats=F("open_seats") + count, votes_version=F("votes_version") + 1
        )
    seating.settle(study, ids)
