"""Finding a study's items, and gathering each one's labels. A sealed split's items have none."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Left

from annotation.bulk import stream
from annotation.loading import Shelf, tags_of
from annotation.models import Item, Rating, Ruling, Study, Task
from annotation.models.items import EXERCISES, ItemQuerySet
from annotation.rubric.answers import Answers
from annotation.rubric.outcome import final_answers
from annotation.seating import is_settled

# One request looks through this many items, so that a search costs the same in a study of any size.
WINDOW = 2000
EXCERPT = 160
SEALED = "sealed"


@dataclass(frozen=True)
class Filter:
    """An empty field lets every item through."""

    q: str = ""
    model: str = ""
    state: str = ""
    split: str = ""
    tag: str = ""
    rater: str = ""
    cause: str = ""
    flagged: bool = False


@dataclass(frozen=True)
class Found:
    ids: list[int]
    # Where to go on from, unless the whole study has been searched. There may be no ids before that.
    after: int | None


def find_items(study: Study, wanted: Filter, *, after: int, limit: int) -> Found:
    everything = Item.objects.filter(study=study, pk__gt=after).order_by("pk").values_list("pk", flat=True)
    ends = list(everything[WINDOW - 1 : WINDOW + 1])
    window = (
        narrowed(study, wanted).filter(pk__gt=after, **({"pk__lte": ends[0]} if ends else {})).order_by("pk")
    )
    if wanted.q or wanted.tag:
        ids = matching(window, wanted, limit + 1)
    else:
        ids = list(window.values_list("pk", flat=True)[: limit + 1])
    if len(ids) > limit:
        return Found(ids[:limit], ids[limit - 1])
    return Found(ids, ends[0] if ends[1:] else None)


def narrowed(study: Study, wanted: Filter) -> ItemQuerySet:
    # Which items a filter lets through would give a sealed split's outcomes away.
    telling = wanted.state or wanted.cause or wanted.flagged or wanted.rater
    items = Item.objects.unsealed(study) if telling else Item.objects.of(study)
    ratings = Rating.objects.filter(item=OuterRef("pk"), current=True)
    conditions = (
        (wanted.model, Q(model=wanted.model) | Q(model_b=wanted.model)),
        (wanted.split, Q(task__split=wanted.split)),
        (wanted.state in Item.State.values, Q(state=wanted.state)),
        (wanted.state in EXERCISES, Q(purpose=wanted.state)),
        (wanted.state == "failed", ~Q(failure="")),
        (wanted.state == Item.State.OPEN, Q(queued=True, failure="") & ~Q(purpose__in=EXERCISES)),
        (wanted.rater, Exists(ratings.filter(rater__name=wanted.rater))),
        (wanted.flagged, Exists(ratings.filter(flagged=True))),
        (wanted.cause, Exists(Ruling.objects.filter(item=OuterRef("pk"), current=True, cause=wanted.cause))),
    )
    return items.filter(*(condition for given, condition in conditions if given))


def folded(text: str) -> str:
    return text.casefold().replace("ё", "е")


def matching(items: ItemQuerySet, wanted: Filter, limit: int) -> list[int]:
    """Searched here because SQLite ignores case only in ASCII, and cannot look inside a list of tags."""
    words, ids = folded(wanted.q).split(), []
    fields = "pk task__tags" + " source_id task__key task__prompt response__text response__text_b" * bool(words)
    for pk, tags, *texts in stream(items, fields):
        text = folded("\n".join(texts))
        if all(word in text for word in words) and (not wanted.tag or wanted.tag in tags_of(tags)):
            ids.append(pk)
            if len(ids) == limit:
                break
    return ids


def facets(study: Study) -> dict[str, list[str]]:
    """The splits and tags that items can be filtered by."""
    tasks = Task.objects.filter(study=study, batch__published=True)
    found = list(stream(tasks.distinct(), "split tags"))
    tags = {tag for _split, encoded in found for tag in tags_of(encoded)}
    return {"split": sorted({split for split, _tags in found if split}), "tag": sorted(tags)[:500]}


@dataclass
class Labeled:
    """An item with its current labels."""

    item: Item
    state: str
    ratings: list[Rating] = field(default_factory=list)
    ruling: Ruling | None = None
    final: Answers = field(default_factory=dict)

    @property
    def votes(self) -> list[Answers]:
        return [rating.answers for rating in self.ratings if rating.purpose == self.item.purpose]


def labeled(study: Study, ids: Sequence[int]) -> list[Labeled]:
    """Items carry the starts of their texts as `prompt_start` and `response_start`."""
    shelf = Shelf(study, texts=False, only=ids)
    items: Any = shelf.narrow(Item.objects.select_related("task").defer("task__prompt", "task__reference"), "")
    items = items.annotate(
        prompt_start=Left("task__prompt", EXCERPT), response_start=Left("response__text", EXCERPT)
    )
    ratings = defaultdict(list)
    for rating in shelf.labels(Rating.objects.filter(current=True)).select_related("rater").order_by("pk"):
        ratings[rating.item_id].append(rating)
    rulings = {
        r.item_id: r for r in shelf.labels(Ruling.objects.filter(current=True)).select_related("arbiter")
    }
    found = []
    for item in items.order_by("pk"):
        one = Labeled(item, state_of(study, item), ratings[item.pk], rulings.get(item.pk))
        ruled = one.ruling.answers if one.ruling else None
        questions = study.spec.questions(item.task.checks)
        agreed = is_settled(one.state, rated=len(one.votes), seats=item.seats)
        one.final = final_answers(questions, one.votes, ruling=ruled, agreed=agreed)
        found.append(one)
    return found


def state_of(study: Study, item: Item) -> str:
    if item.task.split in study.spec.sealed_splits:
        return SEALED
    if item.failure or item.purpose in EXERCISES:
        return "failed" if item.failure else item.purpose
    return "idle" if item.state == Item.State.OPEN and not item.queued else item.state
