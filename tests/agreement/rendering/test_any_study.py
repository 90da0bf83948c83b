"""What holds for the report of any study, in every format and both languages. Figures are counted afresh."""

import io
import random
import re
import zipfile
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import permutations
from statistics import fmean
from typing import NamedTuple

import msgspec
import pytest
from django.utils import translation
from django.utils.html import strip_tags
from python_calamine import CalamineWorkbook

from agreement.planner import plan
from agreement.rendering.document import Section, Table
from agreement.rendering.markdown import plain
from agreement.rendering.outline import outline
from agreement.rendering.plan import plan_blocks
from agreement.rendering.terminal import summary
from agreement.report.build import build_report
from agreement.report.drill import Cell, items_behind
from agreement.report.schema import Report
from agreement.selection import Cut, select
from agreement.tables import Tables, tabulate
from agreement.writing import write_report
from annotation.records import StudyData
from tests.agreement.awkward import awkward_study

pytestmark = [pytest.mark.parametrize("seed", range(40)), pytest.mark.filterwarnings("error::RuntimeWarning")]
JUNK = re.compile(r"\b(nan|inf|null|None(?! of))\b|%\(|%%|\{\}|[−-]0([.,]0+)?(?![.,]?\d)(?<!\w-0)")


class Case(NamedTuple):
    data: StudyData
    tables: Tables
    report: Report

    @property
    def document(self):
        return outline(self.report, self.data.spec, leaderboard=True)

    @property
    def cells(self):
        tables = (block for block in Section("", self.document.sections).walk() if isinstance(block, Table))
        return [cell for table in tables for row in table.rows for cell in row]

    def votes(self, key):
        """The independent answers on each unit whose ratings count."""
        weights = dict(zip(self.tables.items.keys, select(self.tables, self.report.cut).weight, strict=True))
        found = defaultdict(list)
        for rating in self.data.ratings:
            for field, answer in rating.answers.items():
                if rating.purpose == "independent" and weights.get(rating.item) and field.split(".")[0] == key:
                    found[rating.item, field].append(answer)
        return found, weights


@cache
def case_of(seed):
    data = awkward_study(seed)
    tables = tabulate(data)
    parts = {"sample": tables.samples, "split": tables.items.splits, "tag": tables.items.tags}
    cuts = [Cut(**{part: name}) for part, names in (parts | {"model": tables.models}).items() for name in names]
    cut = random.Random(seed).choice([Cut()] * (2 * len(cuts) + 1) + cuts)
    return Case(data, tables, build_report(tables, cut))


def test_no_file_has_a_stray_value_a_text_or_a_raters_name(seed):
    case = case_of(seed)
    with translation.override(["en", "ru"][seed % 2]):
        files = {form: write_report(case.report, case.data.spec, form) for form in ("md", "xlsx", "json")}
        planned = plan_blocks(plan(case.tables, judge=next(iter(case.report.judges), "")), case.data.spec)
        page, printed = write_report(case.report, case.data.spec, "html").decode(), summary(case.document)
    with zipfile.ZipFile(io.BytesIO(files["xlsx"])) as book:
        sheets = b" ".join(map(book.read, book.namelist())).decode()
        words = strip_tags(book.read("xl/sharedStrings.xml").decode().replace("</si>", " "))
    assert "secret" not in page + printed + sheets + files["md"].decode() + files["json"].decode()
    assert b"-0.0," not in files["json"]
    forecast = [block.note if isinstance(block, Table) else block.text for block in planned]
    for text in (
        strip_tags(page.partition("<body>")[2].replace("<", " <")),
        printed,
        words,
        files["md"].decode(),
        *forecast,
    ):
        assert not JUNK.search(text)


def test_every_format_has_every_figure(seed):
    case = case_of(seed)
    markdown, workbook = (write_report(case.report, case.data.spec, form) for form in ("md", "xlsx"))
    book = CalamineWorkbook.from_filelike(io.BytesIO(workbook))
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
    values = (x for sheet in sheets for row in sheet.to_python() for x in row)
    numbers, text = {f"{x:.7g}" for x in values if isinstance(x, int | float)}, markdown.decode()
    for cell in case.cells:
        assert plain(cell) in text or "secret" in cell.text
        if found := cell.estimate:
            assert {f"{x:.7g}" for x in (found.value, found.low, found.high) if x is not None} <= numbers


def test_no_bound_lies_beyond_what_is_possible(seed):
    case = case_of(seed)
    for cell in case.cells:
        if cell.estimate and cell.estimate.low is not None:
            least, most = {"share": (0, 1), "coefficient": (-1, 1), "points": (0, 1e9)}.get(
                cell.unit, (-1e9, 1e9)
            )
            least = min(least, cell.estimate.value)
            assert least <= cell.estimate.low <= cell.estimate.value <= cell.estimate.high <= most, cell
    for board in case.report.leaderboard.boards.values():
        for pair in board.comparisons:
            assert not board.share or -1 <= (pair.difference.low or 0) <= (pair.difference.high or 0) <= 1
        assert all(1 <= row.rank[0] <= row.rank[1] <= len(board.rows) for row in board.rows if row.rank)


def test_the_raters_figures_are_those_of_the_records(seed):
    case = case_of(seed)
    for criterion in case.data.spec.criteria:
        raters, (votes, weights) = case.report.criteria[criterion.key].raters, case.votes(criterion.key)
        given = Counter(answer for answers in votes.values() for answer in answers)
        paired = {unit: answers for unit, answers in votes.items() if len(answers) > 1}
        assert raters.label_counts == [given[option] for option in criterion.options]
        assert sum(rater.answers for rater in raters.each.values()) == given.total()
        assert sum(raters.majority_counts) + raters.no_majority == raters.percent.n == len(paired)
        assert raters.split == sum(len(set(answers)) > 1 for answers in paired.values())
        if paired:
            same = [fmean(a == b for a, b in permutations(answers, 2)) for answers in paired.values()]
            assert raters.percent.value == pytest.approx(
                fmean(same, [weights[item] for item, _field in paired])
            )


def test_the_leaderboard_and_the_report_give_a_model_one_score(seed):
    report = case_of(seed).report
    for key in report.leaderboard.boards.keys() & {key for key, c in report.criteria.items() if c.models}:
        for row in report.leaderboard.boards[key].rows:
            model = report.criteria[key].models[row.model]
            for basis in ("human", "corrected", "judge_only"):
                ours, theirs = getattr(row, basis).score, getattr(model, basis)
                assert (ours.value, ours.low) == pytest.approx((theirs.value, theirs.low))


def test_what_a_card_says_is_true(seed):
    case = case_of(seed)
    for card in case.document.cards:
        own = {key: figures.judges[card.judge] for key, figures in case.report.criteria.items()}
        named = [c for c in case.data.spec.criteria if f"“{c.name}”" in card.reason]
        if card.decision.text == "Adopt":
            assert all(j.kappa.value > j.kappa_ratio * j.human_kappa.value > 0 for j in own.values())
            assert not any(figures.raters.cautions for figures in case.report.criteria.values())
        if card.decision.text == "Reject":
            assert card.judge not in case.report.leaderboard.adopted
        for criterion in named:
            paired = [answers for answers in case.votes(criterion.key)[0].values() if len(answers) > 1]
            judge = own[criterion.key]
            if "one and the same answer" in card.reason:
                assert len({answer for answers in paired for answer in answers}) == 1
            if "two ratings and a verdict have any answer" in card.reason:
                assert "rare_label" in case.report.criteria[criterion.key].raters.cautions
            if "No item has two ratings" in card.reason:
                assert not paired
            if "clearly less" in card.reason:
                assert judge.kappa.value < judge.human_kappa.value


def test_the_planner_is_done_only_with_a_judge_that_is_decided(seed):
    tables = case_of(seed).tables
    for label, judge in build_report(tables).judges.items():
        assert (plan(tables, judge=label).more_items == 0) == (judge.decision != "inconclusive")


def test_every_link_can_be_followed_and_a_count_leads_to_items(seed):
    case = case_of(seed)
    for cell in random.Random(seed).sample(case.cells, min(len(case.cells), 60)):
        if cell.link and "page" not in cell.link:
            link = dict(cell.link)
            cut = msgspec.structs.replace(case.report.cut, tag=link.pop("tag", case.report.cut.tag))
            found = items_behind(case.tables, cut, Cell(**link))
            assert found or cell.unit != "count", cell


def test_the_names_of_raters_and_the_order_of_rows_change_no_figure(seed):
    case, rng = case_of(seed), random.Random(seed)
    ratings = [msgspec.structs.replace(r, rater=r.rater.replace("secret", "other")) for r in case.data.ratings]
    tables = {"items": case.data.items, "ratings": ratings, "verdicts": case.data.verdicts}
    shuffled = replace(case.data, **{name: rng.sample(rows, len(rows)) for name, rows in tables.items()})
    assert build_report(tabulate(shuffled), case.report.cut).pseudonymized() == case.report.pseudonymized()
