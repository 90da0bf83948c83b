import io
import json
import re
import zipfile
from dataclasses import replace

import msgspec
import pytest
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from python_calamine import load_workbook

from agreement.rendering.outline import outline
from agreement.rendering.terminal import summary
from agreement.report.build import build_report
from agreement.reports import FORMS
from agreement.tables import tabulate
from agreement.writing import appendix_of, write_report
from annotation.files.reading import read_study
from annotation.records import JudgeRecord, StudyData
from tests.agreement.studies import simulated, verdicts_on
from tests.factories import CRITERIA, make_item, make_rating, make_spec, make_verdict
from tests.services import ROOT

SECRETS = ("secret-rater", "secret-note", "secret-prompt", "secret-response", "secret-explanation")
HOSTILE = '=1+1 <img src=x onerror="alert(1)"> [a](http://x.test) | *b* `c` \x1b[31m'


def written(data, form, *, full=False):
    tables = tabulate(data)
    report = build_report(tables)
    return write_report(
        report, data.spec, form, appendix_of(report, tables, lambda keys: data) if full else None
    )


def text_of(content, form):
    if form != "xlsx":
        return content.decode()
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return "".join(book.read(name).decode() for name in book.namelist())


@pytest.mark.parametrize("form", FORMS)
def test_only_a_full_file_has_texts_notes_or_raters_names(form):
    shared, full = (text_of(written(simulated(), form, full=full), form) for full in (False, True))
    assert "secret" not in shared
    assert "Rater 3" in shared
    assert [secret for secret in SECRETS if secret not in full] == []


def hostile():
    data = simulated(60, title=HOSTILE, criteria=[CRITERIA[0] | {"title": HOSTILE, "labels": {"yes": HOSTILE}}])
    data.items[1].response = data.ratings[3].note = f"```\n{HOSTILE}"
    return replace(data, verdicts=verdicts_on(data.items, HOSTILE, lambda number, defect: defect))


def test_names_and_texts_stay_text_in_every_form():
    data = hostile()
    page = written(data, "html", full=True).decode()
    assert "&lt;img src=x" in page
    assert not re.search(r"<(img|script|link)|href=\"(?!#)|url\(", page)
    rendered = MarkdownIt("commonmark").enable("table").render(written(data, "md", full=True).decode())
    assert "&lt;img src=x" in rendered
    assert not re.search(r"<(img|a |em>)", rendered)
    assert "<f>" not in text_of(written(data, "xlsx", full=True), "xlsx")
    assert "\x1b" not in summary(outline(build_report(tabulate(data)), data.spec))


def test_a_workbook_holds_the_figures_as_unrounded_numbers():
    data = simulated()
    kappa = json.loads(written(data, "json"))["criteria"]["hallucination"]["judges"]["shaky"]["kappa"]
    book = load_workbook(io.BytesIO(written(data, "xlsx")))
    row = next(
        row
        for row in book.get_sheet_by_name("2 Hallucination", load_merged_cells=False).to_python()
        if row[0] == "shaky"
    )
    assert row[2:5] == pytest.approx([kappa["value"], kappa["low"], kappa["high"]], abs=1e-12)


def test_a_workbook_does_not_repeat_a_section_s_title_over_its_table():
    book = load_workbook(io.BytesIO(written(simulated(), "xlsx")))
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    titles = [row[0] for sheet in sheets for row in sheet.to_python()]
    assert titles.count("Thresholds") == 1


@pytest.mark.parametrize("preset", sorted(path.name for path in (ROOT / "fixtures").iterdir() if path.is_dir()))
def test_every_protocol_is_written_in_every_form(preset):
    data = read_study(ROOT / "fixtures" / preset)
    for form in FORMS:
        text = text_of(written(data, form, full=True), form)
        assert (data.items[0].model if data.ratings or data.verdicts else "ratings") in text


KINDS = [
    *CRITERIA,
    {"key": "topic", "kind": "choice", "values": ["tax", "land", "other"]},
    {"key": "checks", "kind": "checklist", "checks": [{"id": "a", "text": "A"}, {"id": "b", "text": "B"}]},
    {"key": "better", "kind": "preference"},
]


@st.composite
def ragged_studies(draw):
    """Tiny, one-sided, half-rated and unanimous studies of any kind."""
    spec, random = make_spec(criteria=[draw(st.sampled_from(KINDS))]), draw(st.randoms(use_true_random=True))
    pair = {"model_b": "model-c", "family_b": "Cedar", "response_b": "B"} if spec.has_pairs else {}
    items = [
        make_item(
            n, model=f"model-{n % 2}", family=("Alder", "")[n % 2], task={"key": f"task-{n // 2}"}, **pair
        )
        for n in range(draw(st.sampled_from([1, 2, 7, 24, 50])))
    ]
    varied, given = draw(st.sampled_from([0, 0.03, 1])), draw(st.sampled_from([0.1, 0.6, 1]))

    def answers():
        options = {q.field: q.criterion.options for q in spec.questions() if random.random() < given}
        return {
            field: random.choice(own) if random.random() < varied else own[1] for field, own in options.items()
        }

    raters = [(f"rater-{n}", "independent") for n in range(draw(st.integers(0, 3)))]
    raters += [("arbiter", "ruling")] * draw(st.booleans())
    judges = [JudgeRecord(name=f"judge-{n}", family=("Alder", "")[n]) for n in range(draw(st.integers(0, 2)))]
    ratings = [
        make_rating(i, who, own, purpose=why) for i in items for who, why in raters if (own := answers())
    ]
    verdicts = [make_verdict(item, judge, answers()) for item in items for judge in judges]
    return StudyData(
        spec,
        items,
        ratings,
        [v if v.answers else msgspec.structs.replace(v, status="failed") for v in verdicts],
    )


@settings(max_examples=60)
@given(ragged_studies(), st.sampled_from(["en", "ru"]))
def test_no_study_is_too_small_or_ragged_to_be_worded(data, language):
    with translation.override(language):
        page = written(data, "html", full=True).decode().partition("</style>")[2]
        text = summary(outline(build_report(tabulate(data)), data.spec, leaderboard=True))
    assert not re.search(r"\b(nan|inf|None(?! of)|False)\b|%\(|%s|[:(] ?—|— (against|where|of)", page + text)
