"""What an import would add to a study, and what in it contradicts the study. Nothing is written here."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

from django.utils.translation import gettext as _

from annotation.bulk import as_json, chunks, stream
from annotation.errors import Problems
from annotation.loading import decode, tags_of
from annotation.models import Batch, Item, Rating, Ruling, Seat, Study
from annotation.records import (
    ItemKey,
    ItemRecord,
    JudgeRecord,
    RatingRecord,
    SampleRecord,
    StudyData,
    TaskRecord,
    VerdictRecord,
)
from annotation.rubric.answers import Answers
from judging.models import Judge, Verdict


@dataclass
class Stored:
    """How much an import added, or with `dry_run` would add."""

    slug: str
    created: bool = False
    items: int = 0
    # Items that nobody had seen, whose text the import replaced.
    replaced: int = 0
    # Stored ratings and rulings that got answers which they lacked, and those that got other answers.
    completed: int = 0
    corrected: int = 0
    ratings: int = 0
    rulings: int = 0
    verdicts: int = 0
    samples: int = 0
    # Items, ratings, rulings and verdicts that were there already.
    repeated: int = 0
    # Differences that were not applied: the stored settings stay, and so do stored items' details.
    settings_kept: bool = False
    details_kept: int = 0

    @property
    def changed(self) -> bool:
        labels = (self.ratings, self.rulings, self.completed, self.corrected, self.verdicts)
        return any((self.created, self.items, self.replaced, self.samples, *labels))


def digest(*texts: str) -> str:
    return sha256("\0".join(texts).encode()).hexdigest()[:32]


@lru_cache(64)
def context_digest(context: str) -> str:
    return digest(context)


def task_digest(task: TaskRecord) -> str:
    checks = [(c.id, c.text, float(c.weight), c.any_of, c.forbidden) for c in task.checks]
    return digest(task.prompt, context_digest(task.context), task.reference, as_json(checks))


def item_digest(item: ItemRecord, of_task: str) -> str:
    return digest(of_task, item.response, item.model_b, item.response_b)


@dataclass
class Plan:
    stored: Stored
    # Grows as new items are written.
    item_ids: dict[ItemKey, int] = field(default_factory=dict)
    items: list[ItemRecord] = field(default_factory=list)
    replacements: list[ItemRecord] = field(default_factory=list)
    ratings: dict[ItemKey, list[RatingRecord]] = field(default_factory=lambda: defaultdict(list))
    # The whole answers and the note of each completed or corrected rating or ruling, by its id.
    completions: dict[type[Rating | Ruling], dict[int, tuple[Answers, str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    verdicts: list[VerdictRecord] = field(default_factory=list)
    judge_ids: dict[tuple[str, str], int] = field(default_factory=dict)
    judges: list[JudgeRecord] = field(default_factory=list)
    samples: dict[str, list[SampleRecord]] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)


def make_plan(study: Study, data: StudyData, *, correct: bool = False) -> Plan:
    """Raises InputError with every contradiction. `study` may be unsaved."""
    plan = Plan(Stored(study.slug, created=not study.ready))
    ours, theirs = study.spec.meaning, data.spec.meaning
    for key in theirs:
        if ours.get(key) != theirs[key]:
            message = _(
                "The criterion %(key)s is not as in the study’s rubric. Import into a new study, "
                "or change the rubric in the study’s settings first."
            )
            plan.problems.add(None, message % {"key": key})
    plan.problems.check()
    plan.stored.settings_kept = study.spec != data.spec
    plan_items(plan, study, data.items)
    plan_ratings(plan, study, data.ratings, correct=correct)
    plan_verdicts(plan, study, data.verdicts)
    plan_samples(plan, study, data.samples)
    plan.problems.check()
    return plan


def plan_items(plan: Plan, study: Study, items: Iterable[ItemRecord]) -> None:
    given_items = {item.key: item for item in items}
    fresh = dict(given_items)
    fields = "source_id model pk digest family task__scenario task__split task__tags"
    changed = {}
    for row in stream(Item.objects.of(study), fields) if study.ready else ():
        plan.item_ids[row[:2]] = row[2]
        if (item := fresh.pop(row[:2], None)) is None:
            continue
        if item_digest(item, task_digest(item.task)) != row[3]:
            changed[row[2]] = item
            continue
        plan.stored.repeated += 1
        given = (item.family, item.task.scenario, item.task.split, item.task.tags)
        kept = (*row[4:7], tags_of(row[7]))
        plan.stored.details_kept += any(new and new != old for new, old in zip(given, kept, strict=True))
    refuse_labeled(plan, changed)
    refuse_parted(plan, study, changed, given_items)
    plan.items, plan.replacements = list(fresh.values()), list(changed.values())
    plan.stored.items, plan.stored.replaced = len(fresh), len(changed)


def refuse_labeled(plan: Plan, changed: dict[int, ItemRecord], own: Batch | None = None) -> None:
    """The verdicts of the import's `own` batch are about the new texts."""
    message = _(
        "The text or checklist of “%(id)s” has changed, but the stored one was rated or judged. Give a new "
        "text a new id. To add only answers, do not read the columns of texts."
    )
    verdicts = Verdict.objects.exclude(batch=own) if own else Verdict.objects.all()
    for ids in chunks(changed, 500):
        seen: set[int] = set()
        for rows in (Seat.objects, Ruling.objects, verdicts):
            seen.update(rows.filter(item__in=ids).values_list("item", flat=True))
        for pk in sorted(seen):
            plan.problems.add(changed[pk].origin, message % {"id": changed[pk].id})


def refuse_parted(plan: Plan, study: Study, changed: dict[int, ItemRecord], given: Container[ItemKey]) -> None:
    """Models that shared a checklist would be scored on different ones."""
    message = _(
        "The checklist of “%(id)s” has changed, but these models would keep the old one: %(models)s. "
        "Import all the responses to this task together."
    )
    for ids in chunks(changed, 500):
        items = Item.objects.of(study).select_related("task")
        items = items.only("source_id", "model", "task__key", "task__checklist")
        old = {item.pk: item.task for item in items.filter(pk__in=ids)}
        edited = {task.key: pk for pk, task in old.items() if task.checks != changed[pk].task.checks}
        left = defaultdict(list)
        for item in items.filter(task__key__in=edited):
            pk = edited[item.task.key]
            if item.key not in given and item.task.checks == old[pk].checks:
                left[pk].append(item.model)
        for pk, models in left.items():
            words = {"id": changed[pk].id, "models": ", ".join(dict.fromkeys(models))}
            plan.problems.add(changed[pk].origin, message % words)


class Revision(NamedTuple):
    id: int
    current: bool
    person: str | None
    answers: Answers
    note: str

    def taking(self, rating: RatingRecord, overrule: bool) -> tuple[Answers, str]:
        """Its answers and note, with the row's."""
        return {**self.answers, **rating.answers}, (rating.note if overrule else "") or self.note or rating.note

    def has(self, rating: RatingRecord, overrule: bool) -> bool:
        return self.taking(rating, overrule) == (self.answers, self.note)

    def can_take(self, rating: RatingRecord, overrule: bool) -> bool:
        """Whether it is the same person's, and the two differ in no answer that both have, or may."""
        same = all(self.answers.get(key, answer) == answer for key, answer in rating.answers.items())
        return self.current and (same or overrule) and (self.person or "") == rating.rater


def revisions_on(item_ids: set[int]) -> dict[tuple[object, ...], list[Revision]]:
    """By item, rater and purpose. An item has one ruling, whoever made it."""
    known = defaultdict(list)
    for row in stream(
        Rating.objects.filter(item__in=item_ids), "item rater__name purpose pk current answers note"
    ):
        known[row[:3]].append(Revision(row[3], bool(row[4]), row[1], decode(row[5]), row[6]))
    for row in stream(Ruling.objects.filter(item__in=item_ids), "item pk current arbiter__name answers note"):
        known[row[0], "", "ruling"].append(Revision(row[1], bool(row[2]), row[3], decode(row[4]), row[5]))
    return known


def plan_ratings(plan: Plan, study: Study, ratings: Iterable[RatingRecord], *, correct: bool) -> None:
    known, arbiters, dealt = {}, set(), set()
    for chunk in chunks(ratings, 2000):
        if ids := {plan.item_ids[r.item] for r in chunk if r.item in plan.item_ids}:
            known = revisions_on(ids)
            arbiters = set(
                stream(Seat.objects.filter(item__in=ids, role=Seat.Role.ARBITER), "item member__name")
            )
            if correct:
                dealt = set(stream(Seat.objects.filter(item__in=ids).exclude(token=None), "item member__name"))
        for rating in chunk:
            item_id, ruling = plan.item_ids.get(rating.item), rating.purpose == "ruling"
            stored = known.get((item_id, "" if ruling else rating.rater, rating.purpose), ())
            names = {"id": " · ".join(rating.item), "rater": rating.rater}
            # What someone answered here, blind, is theirs alone to correct.
            overrule = correct and (item_id, rating.rater) not in dealt
            # Otherwise every revision counts, so a file from before a correction still adds nothing.
            if stored and any(old.has(rating, overrule) and (old.current or not overrule) for old in stored):
                plan.stored.repeated += 1
            elif stored and (old := next((old for old in stored if old.can_take(rating, overrule)), None)):
                plan.completions[Ruling if ruling else Rating][old.id] = old.taking(rating, overrule)
                same = old.can_take(rating, overrule=False) and not old.has(rating, overrule=False)
                plan.stored.completed += same
                plan.stored.corrected += not same
            elif stored:
                message = _("%(rater)s has already rated “%(id)s” differently.")
                if ruling:
                    message = _("“%(id)s” already has a different ruling.")
                advice = _("To replace imported answers, choose to take the file’s corrections (--correct).")
                if correct:
                    advice = _("It was made in the browser or by someone else, so no import replaces it.")
                plan.problems.add(rating.origin, f"{message % names} {advice}")
            elif not ruling and (item_id, rating.rater) in arbiters:
                message = _("%(rater)s is the arbiter of “%(id)s”, and so cannot rate it.")
                plan.problems.add(rating.origin, message % names)
            else:
                plan.ratings[rating.item].append(rating)
                plan.stored.rulings += ruling
                plan.stored.ratings += not ruling


def plan_verdicts(plan: Plan, study: Study, verdicts: Iterable[VerdictRecord]) -> None:
    by_judge = defaultdict(list)
    for verdict in verdicts:
        by_judge[verdict.judge.name, verdict.judge.version].append(verdict)
    judges = {(judge.name, judge.version): judge for judge in study.judges.all()} if study.ready else {}
    for key, given in by_judge.items():
        if (judge := judges.get(key)) is None:
            plan.judges.append(given[0].judge)
            plan.verdicts += given
            continue
        plan.judge_ids[key] = judge.pk
        known = {row[:3]: row[3:] for row in stream(judge.verdicts.all(), "item repeat order status answers")}
        for verdict in given:
            stored = known.get((plan.item_ids.get(verdict.item), verdict.repeat, verdict.order))
            if stored is None and judge.kind == Judge.Kind.IMPORTED:
                plan.verdicts.append(verdict)
            elif stored and (stored[0], decode(stored[1])) == (verdict.status, verdict.answers):
                plan.stored.repeated += 1
            else:
                message = _(
                    "This verdict on “%(id)s” is not the one that version %(version)s of %(judge)s gave in "
                    "this study. Give the new verdicts another version."
                )
                plan.problems.add(
                    verdict.origin, message % {"id": verdict.item[0], "judge": key[0], "version": key[1]}
                )
    plan.stored.verdicts = len(plan.verdicts)


def plan_samples(plan: Plan, study: Study, entries: Iterable[SampleRecord]) -> None:
    for entry in entries:
        plan.samples.setdefault(entry.sample, []).append(entry)
    for sample in study.samples.filter(name__in=list(plan.samples)) if study.ready else ():
        given = plan.samples.pop(sample.name)
        drawn = {(plan.item_ids.get(entry.item), entry.probability) for entry in given if entry.selected}
        if drawn != set(stream(sample.entries.filter(selected=True), "item probability")):
            message = _("The sample “%(name)s” is frozen, and this one differs from it. Give it another name.")
            plan.problems.add(given[0].origin, message % {"name": sample.name})
    plan.stored.samples = len(plan.samples)
