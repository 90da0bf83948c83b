"""Writing planned records as rows."""

import secrets
from collections.abc import Sequence
from random import Random
from typing import Any

from django.db import IntegrityError, connection
from django.db.models import F

from annotation import seating
from annotation.bulk import as_json, insert, stream
from annotation.models import (
    Batch,
    Document,
    Item,
    Member,
    Rating,
    Response,
    Ruling,
    Sample,
    SampleItem,
    Seat,
    Task,
)
from annotation.models.items import EXERCISES
from annotation.records import ItemKey, ItemRecord, RatingRecord, SampleRecord, TaskRecord, VerdictRecord
from judging.models import Judge, Verdict
from judging.storing.plan import Plan, context_digest, item_digest, refuse_labeled, task_digest

ITEM_FIELDS = "task source_id model family model_b family_b length length_b cost latency failure digest"
RESPONSE_FIELDS = "item text text_b expected explanation metadata"
LABEL_FIELDS = "item answers note seconds order unblinded rubric_version submitted_at"


class Writer:
    """Every method runs inside the caller's transaction."""

    def __init__(self, batch: Batch, plan: Plan) -> None:
        self.batch, self.study, self.plan = batch, batch.study, plan
        self.documents = dict(Document.objects.filter(study=self.study).values_list("digest", "pk"))
        self.tasks: dict[tuple[object, ...], int] = {}
        self.members = dict(self.study.members.values_list("name", "pk"))
        self.floor = seating.queue_floor(self.study)
        self.queue_all = seating.rates_everything(self.study) and not plan.samples
        self.random = Random(secrets.randbits(128))

    def add_names(self) -> None:
        """The raters and judges that the study does not know yet."""
        names = {rating.rater for ratings in self.plan.ratings.values() for rating in ratings}
        new = [(name,) for name in sorted(names - self.members.keys() - {""})]
        ids = insert(Member, "name", new, study=self.study.pk)
        self.members |= {name: pk for (name,), pk in zip(new, ids, strict=True)}
        for judge in self.plan.judges:
            self.plan.judge_ids[judge.name, judge.version] = Judge.objects.create(
                study=self.study,
                batch=self.batch,
                name=judge.name,
                version=judge.version,
                family=judge.family,
                settings={"panel": True} if judge.panel else {},
            ).pk

    def add_tasks(self, tasks: Sequence[TaskRecord]) -> list[tuple[int, str]]:
        """The id and the digest of each."""
        contexts = {context_digest(task.context): task.context for task in tasks if task.context}
        fresh = [(key, text) for key, text in contexts.items() if key not in self.documents]
        ids = insert(Document, "digest text", fresh, study=self.study.pk)
        self.documents |= {key: pk for (key, _), pk in zip(fresh, ids, strict=True)}
        keys = [(task.key, task_digest(task), task.scenario, task.split, as_json(task.tags)) for task in tasks]
        new = {key: task for key, task in zip(keys, tasks, strict=True) if key not in self.tasks}
        rows = [
            (
                *key,
                as_json(task.checks),
                self.documents.get(context_digest(task.context)),
                task.prompt,
                task.reference,
            )
            for key, task in new.items()
        ]
        fields = "key digest scenario split tags checklist context prompt reference"
        self.tasks.update(
            zip(new, insert(Task, fields, rows, study=self.study.pk, batch=self.batch.pk), strict=True)
        )
        return [(self.tasks[key], key[1]) for key in keys]

    def add_items(self, items: Sequence[ItemRecord]) -> None:
        """New items, with their ratings."""
        tasks = self.add_tasks([item.task for item in items])
        rows = [item_row(item, *task) + self.seats_row(item) for item, task in zip(items, tasks, strict=True)]
        fields = ITEM_FIELDS + " purpose queued position referred seats open_seats rated state severity"
        ids = insert(Item, fields, rows, study=self.study.pk, batch=self.batch.pk)
        self.plan.item_ids.update(zip((item.key for item in items), ids, strict=True))
        insert(Response, RESPONSE_FIELDS, [response_row(item, pk) for item, pk in zip(items, ids, strict=True)])
        self.add_labels(
            [rating for item in items for rating in self.plan.ratings.pop(item.key, ())], seated=set()
        )

    def seats_row(self, item: ItemRecord) -> tuple[Any, ...]:
        spec, position = self.study.spec, self.random.uniform(self.floor, 1)
        if item.purpose in EXERCISES:
            return (item.purpose, False, position, False, 0, 0, 0, "open", 0)
        ratings = self.plan.ratings.get(item.key, ())
        votes = [(rating.answers, rating.flagged) for rating in ratings if rating.purpose == item.purpose]
        seats, referred = max(spec.raters_per_item, len(votes)) + item.sent_to_rater, item.sent_to_arbiter
        ruling = next((rating.answers for rating in ratings if rating.purpose == "ruling"), None)
        queued = not item.failure and (self.queue_all or item.purpose == "second_look")
        state = seating.standing(spec, item.task.checks, votes, seats=seats, ruling=ruling, referred=referred)
        return (item.purpose, queued, position, referred, seats, seats - len(votes), len(votes), *state)

    def add_labels(self, labels: Sequence[RatingRecord], *, seated: set[tuple[int, int]]) -> None:
        """Ratings and rulings, with a seat for each (item, person) that is not in `seated`."""
        ratings, rulings = [], []
        seats: dict[tuple[int, int], str] = {}
        for label in labels:
            item_id, person = self.plan.item_ids[label.item], self.members.get(label.rater)
            at = label.submitted_at and connection.ops.adapt_datetimefield_value(label.submitted_at)
            row = (item_id, as_json(label.answers), label.note, label.seconds, label.order, label.unblinded)
            if label.purpose == "ruling":
                rulings.append((*row, label.rubric_version, at, person, label.cause))
            else:
                ratings.append(
                    (*row, label.rubric_version, at, person, label.purpose, label.flagged, as_json(label.marks))
                )
            if person and (item_id, person) not in seated and seats.get((item_id, person)) != "rater":
                seats[item_id, person] = "arbiter" if label.purpose == "ruling" else "rater"
        insert(Rating, LABEL_FIELDS + " rater purpose flagged marks", ratings)
        insert(Ruling, LABEL_FIELDS + " arbiter cause", rulings)
        insert(Seat, "item member role", [(*key, role) for key, role in seats.items()], state="done")

    def rate_stored_items(self, keys: Sequence[ItemKey]) -> None:
        """Ratings of items that raters may be working on. A full item gets another seat."""
        ids = [self.plan.item_ids[key] for key in keys]
        locked = Item.objects.filter(pk__in=ids).select_for_update(no_key=True).order_by("pk")
        items = {row[0]: row[1:] for row in stream(locked, "pk purpose open_seats")}
        seats = {(seat.item_id, seat.member_id): seat for seat in Seat.objects.filter(item__in=ids)}
        labels = [label for key in keys for label in self.plan.ratings[key]]
        changes: dict[tuple[int, int, int], list[int]] = {}
        for key, pk in zip(keys, ids, strict=True):
            purpose, open_seats = items[pk]
            votes = [r for r in self.plan.ratings[key] if r.purpose == purpose and purpose not in EXERCISES]
            own = [seat for vote in votes if (seat := seats.get((pk, self.members[vote.rater])))]
            needed = len(votes) - sum(seat.state == Seat.State.HELD for seat in own)
            for seat in own:
                Seat.objects.filter(pk=seat.pk).update(state=Seat.State.DONE, held_until=None)
            taken = min(needed, open_seats)
            changes.setdefault((len(votes), taken, needed - taken), []).append(pk)
        for (rated, taken, added), changed in changes.items():
            Item.objects.filter(pk__in=changed).update(
                rated=F("rated") + rated,
                open_seats=F("open_seats") - taken,
                seats=F("seats") + added,
                votes_version=F("votes_version") + 1,
            )
        self.add_labels(labels, seated=set(seats))
        seating.settle(self.study, ids)

    def complete(self, model: type[Rating | Ruling], ids: Sequence[int]) -> None:
        """Give each of these labels a revision with its planned answers."""
        rows = model.objects.filter(pk__in=ids, current=True)
        items = sorted(set(rows.values_list("item", flat=True)))
        list(Item.objects.select_for_update(no_key=True).filter(pk__in=items).order_by("pk").values_list("pk"))
        labels: list[Any] = list(rows)
        if rows.update(current=False) < len(ids):
            raise IntegrityError("A label was revised since the import was planned.")
        for label in labels:
            (label.answers, label.note), label.pk = self.plan.completions[model][label.pk], None
            label.revision += 1
        model.objects.bulk_create(labels)
        Item.objects.filter(pk__in=items).update(votes_version=F("votes_version") + 1)
        seating.settle(self.study, items)

    def replace_texts(self, items: Sequence[ItemRecord]) -> None:
        changed = {self.plan.item_ids[item.key]: item for item in items}
        # Someone may have been dealt one of these since the plan was made.
        list(Item.objects.select_for_update().filter(pk__in=changed).order_by("pk").values_list("pk"))
        refuse_labeled(self.plan, changed, self.batch)
        self.plan.problems.check()
        for (pk, item), task in zip(
            changed.items(), self.add_tasks([item.task for item in items]), strict=True
        ):
            Item.objects.filter(pk=pk).update(
                **dict(zip(ITEM_FIELDS.split(), item_row(item, *task), strict=True))
            )
        Item.objects.filter(pk__in=changed).exclude(failure="").update(queued=False)
        Response.objects.filter(item__in=changed).delete()
        insert(Response, RESPONSE_FIELDS, [response_row(item, pk) for pk, item in changed.items()])

    def add_verdicts(self, verdicts: Sequence[VerdictRecord]) -> None:
        judges, items = self.plan.judge_ids, self.plan.item_ids
        rows = [
            (
                judges[v.judge.name, v.judge.version],
                items[v.item],
                v.repeat,
                v.order,
                v.status,
                as_json(v.answers),
                v.explanation,
            )
            for v in verdicts
        ]
        insert(Verdict, "judge item repeat order status answers explanation", rows, batch=self.batch.pk)

    def add_sample(self, name: str, entries: Sequence[SampleRecord]) -> None:
        sample = Sample.objects.create(study=self.study, name=name, design={"method": "imported"})
        rows = {self.plan.item_ids[entry.item]: (entry.probability, entry.selected) for entry in entries}
        if all(entry.selected for entry in entries):
            rows = dict.fromkeys(self.plan.item_ids.values(), (None, False)) | rows
        insert(
            SampleItem, "item probability selected", [(pk, *row) for pk, row in rows.items()], sample=sample.pk
        )


def item_row(item: ItemRecord, task_id: int, of_task: str) -> tuple[Any, ...]:
    names = (item.id, item.model, item.family, item.model_b, item.family_b)
    return (
        task_id,
        *names,
        item.length,
        item.length_b,
        item.cost,
        item.latency,
        item.failure,
        item_digest(item, of_task),
    )


def response_row(item: ItemRecord, pk: int) -> tuple[Any, ...]:
    return (
        pk,
        item.response,
        item.response_b,
        as_json(item.expected),
        item.explanation,
        as_json(item.metadata),
    )
