"""Rows of ratings, verdicts and samples as records."""

import re
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, get_args

import msgspec
from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files import cells, dates
from annotation.files.answers import AnswerReader
from annotation.files.catalog import Catalog, Entry, only
from annotation.files.columns import Layout, who_and_about
from annotation.files.headers import normal
from annotation.files.names import Names
from annotation.files.tables import Row
from annotation.records import (
    ItemKey,
    ItemRecord,
    JudgeRecord,
    Mark,
    Origin,
    RatingPurpose,
    RatingRecord,
    SampleRecord,
    VerdictRecord,
)

_OK = ("", "ok", "success", "succeeded", "done", "completed")
_order = partial(cells.keyword, options=("ab", "ba"))
_RATING_CELLS: dict[str, Callable[[Any, str], Any]] = {
    "flagged": cells.flag,
    "unblinded": cells.flag,
    "order": _order,
    "seconds": cells.number,
    "cause": partial(cells.keyword, options=("slip", "guidelines", "ambiguous")),
    "rubric_version": cells.ordinal,
    "submitted_at": dates.moment,
}
_PURPOSES = get_args(RatingPurpose)


class LabelReader:
    def __init__(self, catalog: Catalog, names: Names, answers: AnswerReader, problems: Problems) -> None:
        self.catalog, self.names, self.answers, self.problems = catalog, names, answers, problems
        self.ratings: dict[Hashable, RatingRecord] = {}
        self.verdicts: dict[Hashable, VerdictRecord] = {}
        self.samples: dict[Hashable, SampleRecord] = {}
        self.judges: dict[tuple[str, str], JudgeRecord] = {}
        # Rows that name a rater and hold no answer.
        self.unanswered = 0
        # Ratings that lack some answers.
        self.partial = 0

    def read(
        self, layout: Layout, *, model: str, source: str, items: Mapping[int, list[ItemRecord]] | None
    ) -> None:
        """`source` is for rows that name none. `items` has each row's items, if the table gave them."""
        voices = []
        for whose, columns in layout.sources.items():
            who, about = who_and_about(whose)
            if len(layout.models) > 1 and not (about or self.answers.spec.has_pairs):
                raise InputError(
                    _("%(file)s has a column for each model, so its answers could be about any of them.")
                    % {"file": layout.table.name}
                )
            owner = who or ("" if layout.names_source else source)
            asked = [
                (field, column) for field, column in columns.items() if layout.is_answer(f"{field}@{whose}")
            ]
            others = [pair for pair in columns.items() if pair not in asked]
            # Beside a row for each rater, a judge's column repeats its answers in each of an item's rows.
            said: dict[ItemKey, object] | None = {} if who and layout.names_source else None
            voices.append((about, _whose(owner), asked, others, said))
        for place, (number, row) in enumerate(layout.table.rows):
            origin = (layout.table.name, number)
            for about, owner_cells, asked, others, said in voices:
                given = [(field, row.get(column)) for field, column in asked]
                fields = {f: v for f, column in others if (v := row.get(column)) is not None and v != ""}
                # With a column for each, a blank says only that this one did not see the item.
                optional = len(voices) > 1 and (about or not fields)
                no_item = items is not None and place not in items
                if (optional or no_item) and all(cells.blank(cell) for _field, cell in given):
                    continue
                try:
                    if items is None:
                        entry = self._entry(layout, row, about or model)
                    elif no_item:
                        raise InputError(_("The row has answers, but no response."))
                    else:
                        entry = self._own_entry(items[place], about)
                    if said is not None:
                        if said.get(entry.key) == given:
                            continue
                        said[entry.key] = given
                    self._label(entry, given, fields | owner_cells, origin)
                except InputError as error:
                    for problem in cells.problems_in(error, layout.column_of | dict(asked + others)):
                        self.problems.add(origin, problem)

    def _own_entry(self, items: list[ItemRecord], about: str) -> Entry:
        model = self.catalog.models(about) if about else items[0].model
        return self.catalog.find(next((item for item in items if item.model == model), items[0]).id, model)

    def read_samples(self, layout: Layout, model: str) -> None:
        for number, row in layout.table.rows:
            origin = (layout.table.name, number)
            cell = {field: row.get(column) for field, column in layout.column_of.items()}.get
            try:
                record = SampleRecord(
                    sample=cells.name(cell("sample"), "sample", required=True),
                    item=self._entry(layout, row, model).key,
                    probability=cells.number(cell("probability"), "probability"),
                    selected=cells.flag(cell("selected"), "selected", default=True),
                    origin=origin,
                )
                if (record.probability or 0) > 1 or (record.selected and not record.probability):
                    raise cells.bad(cell("probability"), "probability", _("Write a number above 0, up to 1."))
                _keep(self.samples, (record.sample, record.item), record, record.sample)
            except InputError as error:
                self.problems.add(origin, " ".join(cells.problems_in(error, layout.column_of)))

    def _entry(self, layout: Layout, row: Row, model: str) -> Entry:
        column_of = layout.column_of
        if column := column_of.get("model") or column_of.get("model_a"):
            model = cells.name(row.get(column), "model") or model
        texts = layout.texts_in(row)
        if "id" not in column_of:
            return only(self.catalog.with_texts(texts, model))
        entry = self.catalog.find(cells.name(row.get(column_of["id"]), "id", required=True), model, texts)
        if texts:
            self.catalog.check_texts(entry, texts)
        return entry

    def _label(self, entry: Entry, given: list[tuple[str, Any]], fields: Row, origin: Origin) -> None:
        rater, judge = cells.name(fields.get("rater"), "rater"), cells.name(fields.get("judge"), "judge")
        if rater and judge:
            raise InputError(_("The row names both a rater and a judge. Answers are one’s or the other’s."))
        if judge:
            self._verdict(entry, given, fields, self.names(judge), origin)
        else:
            self._rating(entry, given, fields, self.names(rater), origin)

    def _rating(
        self, entry: Entry, given: list[tuple[str, Any]], fields: Row, rater: str, origin: Origin
    ) -> None:
        record = RatingRecord(
            item=entry.key,
            rater=rater,
            answers=self.answers.read(given, entry.checks),
            purpose=entry.purpose,
            note=cells.text(fields.get("note", fields.get("explanation"))),
            origin=origin,
        )
        for field, value in fields.items():
            if parse := _RATING_CELLS.get(field):
                setattr(record, field, parse(value, field))
        if "marks" in fields:
            record.marks = _marks(entry, fields["marks"])
        if purpose := cells.keyword(fields.get("purpose"), "purpose", _PURPOSES):
            # No rating of an exercise enters the figures.
            exercise = entry.purpose in ("practice", "gold") and purpose == "independent"
            record.purpose = entry.purpose if exercise else purpose
        ruling = record.purpose == "ruling"
        if not (record.answers or record.flagged or (ruling and rater)):
            self.unanswered += bool(rater)
        elif not rater and not ruling:
            raise InputError(_("The row has answers, but no rater or judge."))
        else:
            self.partial += not ruling and len(record.answers) < self.answers.count(entry.checks)
            key = (entry.key, "" if ruling else rater, record.purpose)
            _keep(self.ratings, key, record, _("a ruling") if ruling else rater)

    def _verdict(
        self, entry: Entry, given: list[tuple[str, Any]], fields: Row, name: str, origin: Origin
    ) -> None:
        judge = JudgeRecord(
            name=name,
            version=cells.name(fields.get("version"), "version") or "1",
            family=cells.name(fields.get("judge_family"), "judge_family"),
            panel=cells.flag(fields.get("panel"), "panel"),
        )
        if (first := self.judges.setdefault((name, judge.version), judge)) != judge:
            if first.panel != judge.panel or (first.family and judge.family):
                raise InputError(
                    _("An earlier row gives %(judge)s another judge_family or panel.") % {"judge": name}
                )
            self.judges[name, judge.version] = judge if judge.family else first
        answers = self.answers.read(given, entry.checks, means=judge.panel)
        status = normal(cells.name(fields.get("status"), "status"))[:20]
        if status in _OK:
            status = "ok" if answers else "unreadable"
        elif answers:
            raise cells.bad(status, "status", _("A verdict that has answers must have the status ok."))
        repeat = cells.ordinal(fields.get("repeat"), "repeat")
        record = VerdictRecord(
            item=entry.key,
            judge=self.judges[name, judge.version],
            answers=answers,
            status=status,
            repeat=1 if repeat is None else repeat,
            order=_order(fields.get("order"), "order"),
            explanation=cells.text(fields.get("explanation", fields.get("note"))),
            origin=origin,
        )
        _keep(self.verdicts, (entry.key, name, judge.version, record.repeat, record.order), record, name)

    def all_verdicts(self) -> list[VerdictRecord]:
        """A family that only some of a judge's rows state holds for them all."""
        for verdict in self.verdicts.values():
            verdict.judge = self.judges[verdict.judge.name, verdict.judge.version]
        return list(self.verdicts.values())


def _whose(source: str) -> Row:
    """The cells that a source stands for."""
    if source == "final":
        return {"purpose": "ruling"}
    role, _colon, name = source.partition(":")
    return {role: name} if role in ("rater", "judge") and name else {"rater": source} if source else {}


def _keep(records: dict[Hashable, Any], key: Hashable, record: Any, whose: str) -> None:
    if (first := records.setdefault(key, record)) is not record:
        raise InputError(
            _("The id “%(id)s” (%(whose)s) is already in %(file)s, row %(row)s.")
            % {"id": record.item[0], "whose": whose, "file": first.origin[0], "row": first.origin[1]}
        )


def _marks(entry: Entry, value: Any) -> tuple[Mark, ...]:
    spans = cells.nested(value)
    try:
        marks = [
            msgspec.convert({"field": "response"} | span, Mark) for span in spans if not cells.missing(value)
        ]
    except (msgspec.ValidationError, TypeError):
        raise cells.bad(value, "marks", _("Write a JSON list of objects with start, end and text.")) from None
    return tuple(_placed(entry, mark) for mark in marks)


def _placed(entry: Entry, mark: Mark) -> Mark:
    """Other tools count offsets in UTF-16, so a mark moves to the nearest place where its text is."""
    starts = (
        [mark.start] if 0 <= mark.start <= entry.lengths[mark.field == "response_b"] - len(mark.text) else []
    )
    if entry.item and (response := getattr(entry.item, mark.field))[mark.start : mark.end] != mark.text:
        starts = [found.start() for found in re.finditer(re.escape(mark.text), response)]
    if not starts or not mark.text:
        raise cells.bad(mark.text, "marks", _("The response has no such passage."))
    start = min(starts, key=lambda start: abs(start - mark.start))
    return Mark(mark.field, start, start + len(mark.text), mark.text)
