import numpy as np
import pytest

from agreement.report.build import build_report
from agreement.report.drill import Cell, items_behind
from agreement.report.fingerprint import fingerprint
from agreement.selection import Cut
from agreement.tables import tabulate
from annotation.errors import InputError
from benchmarks.simulation import Design, Judge, Simulation
from tests.agreement.grids import SCALE, grid


@pytest.mark.parametrize("kind", ["binary", "scale", "preference", "checklist"])
def test_as_many_units_lie_behind_a_figure_as_it_counts(kind):
    judges = {"j": Judge(), "k": Judge(family="other")}
    design = Design(
        kind, 40, checks=1 + 2 * (kind == "checklist"), ragged=True, pool=6, sample=120, judges=judges
    )
    tables = tabulate(Simulation(design, np.random.default_rng(0)).study())
    found = build_report(tables).criteria["q0"]
    judge, pair = found.judges["j"], found.raters.pairs[0]

    def units(**filters):
        return sum(len(fields) for _, fields in items_behind(tables, Cut(), Cell(criterion="q0", **filters)))

    options, table = [str(option) for option in found.options], np.array(judge.against_majority.counts)
    assert [[units(judge="j", label=a, verdict=b) for b in options] for a in options] == table.tolist()
    assert units(judge="j", only="differs") == table.sum() - table.trace()
    assert units(judge="j") == judge.kappa.n
    assert units(judge="j", only="compared") == table.sum()
    assert (
        units(judge=found.scoring_judge, model="model-1", only="judged") == found.models["model-1"].judge_only.n
    )
    assert units(judge="j", only="no_majority") == judge.no_majority
    assert units(judge="j", only="unanswered") == round((1 - judge.coverage) * units())
    assert units(judge="j", other_judge="k") == found.judge_pairs[0].kappa.n
    waiting = items_behind(tables, Cut(), Cell(criterion="q0", model="model-1", only="not_final"))
    assert len(waiting) == found.models["model-1"].not_final
    assert units(only="split") == found.raters.split
    assert units(rater=pair.raters[0], other_rater=pair.raters[1]) == pair.kappa.n
    assert units(rater="rater-2") == found.raters.each["rater-2"].answers
    assert units(only="paired") == found.raters.percent.n
    assert units(model="model-1") == found.models["model-1"].human.n
    assert units(judge_family="own", model_family="own") == found.judge_families["own"].minus_raters["own"].n


def test_the_votes_for_an_answer_lead_to_the_items_that_have_one():
    tables = tabulate(grid([[3, 4], [3, 3], [1, 5], [3]], criterion=SCALE))
    found = items_behind(tables, Cut(), Cell(criterion="q", vote="3"))
    assert sorted(key[0] for key, _ in found) == ["item-0000", "item-0001", "item-0003"]


def test_the_widest_disagreement_comes_first():
    tables = tabulate(grid([[3, 4], [3, 3], [1, 5]], criterion=SCALE))
    found = items_behind(tables, Cut(), Cell(criterion="q", only="split"))
    assert found == [(("item-0002", "model-a"), ("q",)), (("item-0000", "model-a"), ("q",))]


def test_a_miss_is_a_critical_vote_that_the_judge_did_not_give():
    tables = tabulate(grid([["yes", "no"], ["yes", "yes"], ["no", "no"]], {"j": ["no", "yes", "yes"]}))
    found = items_behind(tables, Cut(), Cell(criterion="q", judge="j", only="missed"))
    assert [key for key, _ in found] == [("item-0000", "model-a")]


@pytest.mark.parametrize("field", ["criterion", "judge", "rater", "model", "label", "against", "only"])
def test_a_cell_that_the_report_lacks_is_refused(field):
    with pytest.raises(InputError, match="nope"):
        items_behind(tabulate(grid([["no"]])), Cut(), Cell(**{"criterion": "q", field: "nope"}))


def test_the_fingerprint_changes_only_with_the_data_behind_the_decision():
    def of(votes, judges, **options):
        return fingerprint(tabulate(grid(votes, judges, **options)), Cut(), "j")

    votes, verdicts = [["no", "yes"], ["no", "no"]], {"j": ["no", "no"]}
    assert of(votes, verdicts) == of([["yes", "no"], ["no", "no"]], verdicts | {"a": ["yes", "yes"]})
    others = [
        of([["no", "no"]] * 2, verdicts),
        of(votes, {"j": ["no", "yes"]}),
        of(votes, verdicts, clusters=[1, 1]),
    ]
    assert len({of(votes, verdicts), *others}) == 4
