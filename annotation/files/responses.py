"""Rows of responses as items and their tasks."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, chats
from annotation.files.answers import AnswerReader
from annotation.files.catalog import Catalog, only
from annotation.files.checklists import parse_checks
from annotation.files.columns import Layout
from annotation.files.stored import StoredItems
from annotation.files.tables import Row
from annotation.records import ItemKey, ItemPurpose, ItemRecord, Origin, TaskRecord
from annotation.rubric.gold import gold_checks
from annotation.rubric.kinds import Check
from annotation.thinking import answer_start

MADE_ID = re.compile(r"[0-9a-f]{16}(-\d+)?")
_PURPOSES = get_args(ItemPurpose)
# A file's field -> that of a `TaskRecord`.
_TASK_FIELDS = {name: name for name in ("prompt", "context", "reference", "split", "tags")}
_TASK_FIELDS |= {"checklist": "checks", "scenario_group_id": "scenario"}


def fields_of(layout: Layout, row: Row) -> Row:
    """A row's filled cells, by field."""
    return {
        target: value
        for target, column in layout.column_of.items()
        if (value := row.get(column)) is not None and value != ""
    }


def has_text(item: ItemRecord) -> bool:
    return bool(item.response or item.response_b or item.task.prompt or item.task.context)


def answer_length(response: str, prompt: str) -> int:
    """Raters and judges do not see the thinking before an answer, so its length cannot sway them."""
    return len(response) - answer_start(response, prompt)


def renumbering() -> str:
    return _("If each file or sheet numbers its rows anew, give them other ids, or do not read the id column.")


def _made_id(*texts: str) -> str:
    """The same at the next import, and after a save that changes line ends."""
    return hashlib.sha256("\0".join(texts).replace("\r", "").encode()).hexdigest()[:16]


def _metadata(layout: Layout, row: Row) -> Row:
    """The cells that are no field, and what a `metadata` column holds."""
    found = {column: row[column] for column in layout.unused if not cells.blank(row.get(column))}
    if (column := layout.column_of.get("metadata")) and not cells.blank(whole := cells.nested(row.get(column))):
        found |= whole if isinstance(whole, dict) else {"metadata": whole}
    return found


class ResponseReader:
    def __init__(self, catalog: Catalog, answers: AnswerReader, problems: Problems) -> None:
        self.models, self.splits, self.tags = catalog.models, catalog.splits, catalog.tags
        self.catalog, self.answers, self.problems = catalog, answers, problems
        self.stored = StoredItems(catalog)
        self.items: dict[ItemKey, ItemRecord] = {}
        # The cells of a table of tasks, by id. They fill in what a row of responses leaves out.
        self.tasks: dict[str, Row] = {}
        self.checks: dict[str, tuple[Check, ...]] = {}
        self.pairs = answers.spec.has_pairs
        self.made_ids: Counter[ItemKey] = Counter()
        # A hidden column's values, where an item's rows have several.
        self.differing: dict[tuple[ItemKey, str], dict[str, None]] = {}
        # Rows with no id that repeat an item, and are one more.
        self.repeated = 0
        # Rows that took their task from the row above.
        self.continued = 0
        # Rows that took a part of their task from the study.
        self.borrowed = 0
        # Cells of a model's column that hold no response.
        self.blank: list[Origin] = []

    def read_tasks(self, layout: Layout) -> list[ItemRecord]:
        """Each task as an item that no model has answered."""
        items = []
        for number, row in layout.table.rows:
            origin = (layout.table.name, number)
            try:
                fields = fields_of(layout, row)
                task = self._task(fields)
                # A sheet of checklists leaves the prompts to the responses.
                if not task.prompt.strip() and ("prompt" in layout.column_of or not layout.lists_checks):
                    raise cells.empty("prompt")
                id = cells.name(fields.get("id"), "id", required=not (task.prompt or task.key)) or task.key
                id = id or _made_id(task.prompt, task.context)
                if id in self.tasks:
                    raise InputError(_("The task “%(id)s” is there twice.") % {"id": id})
                task.key = task.key or id
                self.tasks[id] = {name: fields[name] for name in _TASK_FIELDS if name in fields}
                self.tasks[id] |= {"prompt": task.prompt, "task_id": task.key}
                self.tasks[id]["inherited"] = metadata = _metadata(layout, row)
                items.append(ItemRecord(id=id, task=task, model="", metadata=metadata, origin=origin))
            except InputError as error:
                self.problems.add(origin, " ".join(cells.problems_in(error, layout.column_of)))
        for item in items:
            self.tasks.setdefault(item.task.key, self.tasks[item.id])
        return items

    def read(self, layout: Layout, model: str) -> dict[int, list[ItemRecord]]:
        """Add a table's items, and return each row's by its place. `model` is for rows that name none."""
        by_row: dict[int, list[ItemRecord]] = {}
        # With a row for each rater, an item comes again and again.
        repeats = layout.names_source
        if layout.answered:
            # So it does with a sheet for each, where it has to get the same made id.
            self.made_ids.clear()
        for place, (number, row) in enumerate(self._filled_down(layout)):
            origin = (layout.table.name, number)
            try:
                for fields in self._spread(layout, row, origin):
                    item = self._item(fields, model)
                    item.origin = origin
                    item.metadata = fields.get("inherited", {}) | _metadata(layout, row) | item.metadata
                    if self.catalog.stored_tasks and has_text(item):
                        self._borrow(layout, fields, item)
                    self._check(item, fields)
                    self._identify(layout, fields, item, repeats)
                    if not self._take_stored_id(layout, fields, item):
                        item = self._keep(item, repeats, answered=layout.answered)
                    by_row.setdefault(place, []).append(item)
            except InputError as error:
                self.problems.add(origin, " ".join(cells.problems_in(error, layout.column_of)))
        for (key, column), values in self.differing.items():
            self.items[key].metadata[column] = "\n".join(values)
        return by_row

    def _filled_down(self, layout: Layout) -> Iterator[tuple[int, Row]]:
        """A task written once beside several models' responses, which is how merged cells are saved as CSV."""
        column_of = layout.column_of
        if self.tasks or not {"prompt", "model"} <= column_of.keys():
            yield from layout.table.rows
            return
        task = [column_of[field] for field in ("task_id", *_TASK_FIELDS) if field in column_of]
        shared = [*task, column_of["id"]] if "id" in column_of else task
        first: Row = {}
        telling = [column_of[field] for field in ("model", "rater", "judge") if field in column_of]
        seen: set[tuple[str, ...]] = set()
        for number, row in layout.table.rows:
            whose = tuple([cells.text(row.get(column)) for column in telling])
            if row.get(column_of["prompt"]) != "":
                first, seen = row, set()
            elif (
                first
                and whose not in seen
                and all(cells.blank(row.get(c)) or row[c] == first.get(c) for c in task)
            ):
                row = row | {column: first.get(column) for column in shared if cells.blank(row.get(column))}
                self.continued += 1
            else:
                first = {}
            seen.add(whose)
            yield number, row

    def _spread(self, layout: Layout, row: Row, origin: Origin) -> Iterator[Row]:
        fields = fields_of(layout, row)
        if layout.sources and not any(field.startswith("expected") for field in fields):
            # In a row with answers, the purpose is the rating's.
            fields.pop("purpose", None)
        if self.tasks:
            key = cells.name(fields.get("task_id"), "task_id") or cells.name(fields.get("id"), "id")
            if key not in self.tasks and "prompt" not in fields:
                raise InputError(_("No task has the id “%(id)s”.") % {"id": key})
            fields = self.tasks.get(key, {}) | fields
        if not layout.models:
            yield fields
        elif self.pairs:
            (a, first), (b, second) = layout.models.items()
            yield fields | {
                "model_a": a,
                "response_a": row.get(first),
                "model_b": b,
                "response_b": row.get(second),
            }
        else:
            for model, column in layout.models.items():
                if cells.blank(row.get(column)):
                    self.blank.append(origin)
                else:
                    yield fields | {"model": model, "response": row[column]}

    def _task(self, fields: Row) -> TaskRecord:
        """A transcript's last turn is moved to `fields["response"]`."""
        task = TaskRecord(key="", prompt=chats.prompt_text(fields.get("prompt")))
        if "messages" in fields:
            prompt, reply = chats.split_messages(fields["messages"])
            task.prompt = prompt if prompt.startswith("[") or not task.prompt else task.prompt
            if reply is not None:
                fields.setdefault("response", reply)
        for field, value in fields.items():
            if field == "task_id":
                task.key = cells.name(value, field)
            elif field == "context":
                passages = isinstance(value, list) and all(isinstance(part, str) for part in value)
                task.context = cells.storable("\n\n".join(value)) if passages else chats.prompt_text(value)
            elif field == "reference":
                task.reference = cells.text(value)
            elif field == "scenario_group_id":
                task.scenario = cells.name(value, field)
            elif field == "split":
                task.split = self.splits(cells.name(value, field))
            elif field == "tags":
                task.tags = tuple(dict.fromkeys(map(self.tags, cells.tags(value))))
            elif field == "checklist":
                if (spelled := cells.text(value)) not in self.checks:
                    self.checks[spelled] = parse_checks(value)
                task.checks = self.checks[spelled]
        if self.answers.gold_checks and not task.checks:
            task.checks = gold_checks(task.reference)
        return task

    def _item(self, fields: Row, model: str) -> ItemRecord:
        task = self._task(fields)
        get = fields.get
        item = ItemRecord(
            id="",
            task=task,
            model=self.models(cells.name(get("model_a", get("model", model)), "model", required=True)),
            response=chats.response_text(get("response_a", get("response"))),
        )
        item.length = answer_length(item.response, task.prompt)
        if self.pairs or "model_b" in fields or "response_b" in fields:
            item.model_b = self.models(cells.name(get("model_b"), "model_b", required=True))
            item.family_b = cells.name(get("family_b"), "family_b")
            item.response_b = chats.response_text(get("response_b"))
            item.length_b = answer_length(item.response_b, task.prompt)
        for field, value in fields.items():
            if field in ("family", "family_a"):
                item.family = cells.name(value, field)
            elif field in ("cost", "latency"):
                setattr(item, field, cells.number(value, field))
            elif field in ("sent_to_rater", "sent_to_arbiter"):
                setattr(item, field, cells.flag(value, field))
        if "failure" in fields:
            self._failure(item, fields["failure"])
        if "purpose" in fields:
            item.purpose = cells.keyword(fields["purpose"], "purpose", _PURPOSES) or "independent"
        return item

    def _borrow(self, layout: Layout, fields: Row, item: ItemRecord) -> None:
        """A later model's file seldom repeats the contract, the checklist or the split of its tasks."""
        stored = self.stored.task_of(cells.name(fields.get("id"), "id"), item)
        if stored is None:
            return
        item.task.key = stored.key
        lent = False
        for field, name in _TASK_FIELDS.items():
            value = getattr(stored, name)
            # A text that is now in a hidden column is being taken out of the task.
            hidden = field in ("context", "reference") and value in item.metadata.values()
            if value and not (getattr(item.task, name) or field in layout.column_of or hidden):
                setattr(item.task, name, value)
                lent = True
        self.borrowed += lent

    def _check(self, item: ItemRecord, fields: Row) -> None:
        if item.purpose in ("practice", "gold"):
            self._expected(item, fields)
        if not item.task.checks and self.answers.needs_checks:
            raise InputError(
                _(
                    "This row has no checklist, and the rubric has no other question, so there is nothing to "
                    "ask. Point out the column of checklists or fill it in, delete the row, or add a question "
                    "for all items to the rubric."
                )
            )

    @staticmethod
    def _failure(item: ItemRecord, value: Any) -> None:
        """A response that is there did not fail, whatever another tool meant by the column."""
        if item.response or not isinstance(value, str):
            item.metadata = item.metadata | {"failure": value}
        else:
            item.failure = cells.name(value, "failure")

    def _expected(self, item: ItemRecord, fields: Row) -> None:
        whole = cells.nested(fields.get("expected", {}))
        if not isinstance(whole, dict):
            raise cells.bad(whole, "expected", _("Use a column expected.KEY for each criterion."))
        given = whole | {field[9:]: value for field, value in fields.items() if field.startswith("expected.")}
        item.expected = self.answers.read(given.items(), item.task.checks)
        item.explanation = cells.text(fields.get("explanation"))
        if not item.expected:
            raise InputError(_("A practice or gold item needs its right answers, in columns expected.KEY."))

    def _identify(self, layout: Layout, fields: Row, item: ItemRecord, repeats: bool) -> None:
        """With no id column, the id is made of the texts."""
        if "id" in layout.column_of:
            item.id = cells.name(fields.get("id"), "id", required=True)
            return
        if not item.task.key and item.task.prompt.strip():
            item.task.key = _made_id(item.task.prompt, item.task.context)
        own = (item.model, item.response, item.model_b, item.response_b)
        item.id = _made_id(item.task.key, *own)
        if self.catalog.by_id and item.key not in self.catalog:
            # The same file may have been imported before its context or its prompt was pointed out.
            keys = (_made_id(item.task.prompt, item.task.context), _made_id(item.task.prompt, ""), "")
            earlier = (_made_id(key, *own) for key in keys)
            item.id = next((id for id in earlier if (id, item.model) in self.catalog), item.id)
        self.made_ids[item.key] += not repeats
        if (count := self.made_ids[item.key]) > 1:
            item.id += f"-{count}"
            self.repeated += item.key not in self.items

    def _take_stored_id(self, layout: Layout, fields: Row, item: ItemRecord) -> bool:
        """A row with no id and the texts of a stored item is that item. True if it only brings answers."""
        # A made id with a dash is that of a repeated row.
        if not self.catalog.by_id or "id" in layout.column_of or item.key in self.catalog or "-" in item.id:
            return False
        twins = self.stored.twins(item, same_task="task_id" in fields)
        if len(twins) == 1 or (twins and layout.answered):
            item.id = only(twins).key[0]
        return bool(twins) and layout.answered

    def _keep(self, item: ItemRecord, repeats: bool, *, answered: bool) -> ItemRecord:
        if (first := self.items.setdefault(item.key, item)) is item:
            return item
        file, row = first.origin or ("", 0)
        elsewhere = bool(item.origin and file != item.origin[0])
        repeats = repeats or (answered and elsewhere)
        same = (first.task, first.response, first.response_b) == (item.task, item.response, item.response_b)
        if not (repeats and same):
            advice = _("If each is one rater’s, point out the columns of answers.") if same else renumbering()
            raise InputError(
                _("The id “%(id)s” of %(model)s is already in %(file)s, row %(row)s.")
                % {"id": item.id, "model": item.model, "file": file, "row": row}
                + (" " + _("The two rows differ in the task or the response.") if repeats else "")
                + (f" {advice}" if elsewhere else "")
            )
        for column, value in item.metadata.items():
            if (kept := first.metadata.setdefault(column, value)) != value:
                self.differing.setdefault((item.key, column), {cells.text(kept): None})[cells.text(value)] = (
                    None
                )
        return first
