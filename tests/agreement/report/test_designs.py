"""How a study was laid out must not change what its ratings say."""

import random

import pytest
from msgspec.structs import replace

from agreement.rendering.methods import data_sentences
from annotation.records import SampleRecord, StudyData
from tests.agreement.grids import BINARY, CHECKLIST, PREFERENCE, SCALE, grid, judge, report_of, section
from tests.factories import default_answers, make_item, make_rating, make_spec, make_verdict


def noisy(rng, truth, options, slip):
    return rng.choice(options) if rng.random() < slip else truth


def two_votes(rng, options, n=300):
    truths = [rng.choice(options) for _ in range(n)]
    return truths, [[noisy(rng, truth, options, 0.25) for _ in range(2)] for truth in truths]


@pytest.mark.parametrize("rotating", [False, True])
def test_a_third_rater_who_only_breaks_ties_settles_labels_and_adds_no_agreement(rotating):
    truths, votes = two_votes(random.Random(1), ["yes", "no"])
    broken = [[a, b, truth if a != b else None] for (a, b), truth in zip(votes, truths, strict=True)]
    if rotating:
        broken = [row[n % 3 :] + row[: n % 3] for n, row in enumerate(broken)]
    report, two = (report_of(grid(rows, {"j": truths}, raters_per_item=2)) for rows in (broken, votes))
    ours, theirs = report.criteria["q"], two.criteria["q"]
    assert report.counts.tie_breaks == sum(a != b for a, b in votes) > 30
    assert (ours.raters.alpha, ours.judges["j"].kappa) == (theirs.raters.alpha, theirs.judges["j"].kappa)
    majority = [row.count("yes") >= 2 for row in broken]
    assert ours.models["model-a"].human.value == pytest.approx(sum(majority) / 300)
    assert f"Raters (n = {2 + rotating}) gave ratings (n = 600)." in " ".join(data_sentences(report))


@pytest.mark.parametrize(("items", "pilot"), [(300, 10), (300, 100), (50, 0)])
def test_so_it_is_beside_a_pilot_that_all_three_rated_and_in_a_small_study(items, pilot):
    truths, votes = two_votes(random.Random(1), ["yes", "no"], items)
    broken = [[a, b, truths[n] if a != b or n < pilot else None] for n, (a, b) in enumerate(votes)]
    assert section(grid(broken)).raters.alpha == section(grid(votes)).raters.alpha


def test_a_tie_on_a_scale_may_be_any_difference():
    truths, votes = two_votes(random.Random(2), [3, 4, 5])
    broken = [[a, b, truth if a != b else None] for (a, b), truth in zip(votes, truths, strict=True)]
    assert (
        section(grid(broken, criterion=SCALE)).raters.alpha
        == section(grid(votes, criterion=SCALE)).raters.alpha
    )


@pytest.mark.parametrize("seed", range(20))
def test_a_third_rater_who_is_only_behind_the_others_counts(seed):
    rng = random.Random(seed)
    truths, votes = two_votes(rng, [1, 2, 3, 4, 5], 40)
    rows = [[*row, noisy(rng, truths[n], [1, 5], 0.3) if n < 12 else None] for n, row in enumerate(votes)]
    assert report_of(grid(rows, criterion=SCALE)).counts.tie_breaks == 0


@pytest.mark.parametrize("rivals", [["z"], ["x", "y", "z"]])
def test_mixing_the_sides_of_one_models_pairs_changes_no_coefficient(rivals):
    rng = random.Random(3)
    truths = [rng.choices("ab", (85, 15))[0] for _ in range(300)]
    votes = [[noisy(rng, truth, "ab", 0.1) for _ in range(3)] for truth in truths]
    items = [make_item(f"{n:04}", model="ours", model_b=rivals[n % len(rivals)]) for n in range(300)]

    def figures(every):
        def side(n, answer):
            return answer if n % every else {"a": "b", "b": "a"}[answer]

        found = section(
            grid(
                [[side(n, vote) for vote in row] for n, row in enumerate(votes)],
                {
                    "fan": [side(n, "a") for n in range(300)],
                    "fair": [side(*pair) for pair in enumerate(truths)],
                },
                criterion=PREFERENCE,
                items=[
                    item if n % every else replace(item, model=item.model_b, model_b="ours")
                    for n, item in enumerate(items)
                ],
            )
        )
        assert (found.judges["fan"].decision, found.judges["fair"].decision) == ("reject", "adopt")
        raters = found.raters
        assert raters.one_side == ("ours" if every == 2 else None)
        estimates = (
            raters.alpha,
            raters.pairs[0].kappa,
            raters.each["rater-0"].kappa,
            found.judge_pairs[0].kappa,
        )
        return [estimate.value for estimate in (*estimates, found.judges["fair"].kappa)]

    assert figures(2) == pytest.approx(figures(1))


def test_a_dispute_about_one_question_does_not_move_the_score_on_another():
    items = [make_item(n, model=model) for n in range(12) for model in ("calm", "disputed")]
    ratings = [
        make_rating(
            item, rater, default_answers("yes" if (item.model, rater) == ("disputed", "a") else "no", grade)
        )
        for item in items
        for rater, grade in zip("abc", (5, 4, 4), strict=True)
    ]
    models = report_of(StudyData(make_spec(), items, ratings)).criteria["response_quality"].models
    assert (models["calm"].human.value, models["disputed"].human.value) == (4, 4)


def test_a_judge_that_is_rejected_on_one_criterion_scores_no_board_while_another_is_adopted():
    rng = random.Random(4)
    items, ratings, verdicts = [make_item(n) for n in range(300)], [], []
    for n, item in enumerate(items):
        defect, grade = rng.choice(["yes", "no"]), rng.randint(1, 5)
        ratings += [
            make_rating(item, r, default_answers(noisy(rng, defect, ["yes", "no"], 0.1), grade)) for r in "abc"
        ]
        verdicts.append(make_verdict(item, "good", default_answers(defect if n % 50 else "yes", grade)))
        verdicts.append(make_verdict(item, "lopsided", default_answers(defect, 3)))
    report = report_of(StudyData(make_spec(), items, ratings, verdicts))
    judges = report.criteria["hallucination"].judges
    assert judges["lopsided"].kappa.value > judges["good"].kappa.value
    assert report.criteria["hallucination"].scoring_judge == "good"
    assert {board.judge for board in report.leaderboard.boards.values()} == {"good"}


@pytest.mark.parametrize("shared", [False, True])
def test_a_board_says_when_its_models_have_no_rater_in_common(shared):
    items = [make_item(n, model=model, task={"key": str(n)}) for n in range(12) for model in ("alpha", "beta")]
    ratings = [make_rating(item, "both" if shared else item.model) for item in items]
    board = report_of(StudyData(make_spec(), items, ratings)).leaderboard.boards["response_quality"]
    assert board.raters_differ != shared


@pytest.mark.parametrize("seed", range(12))
def test_a_tags_leaders_are_those_whom_its_own_board_ranks_first(seed):
    rng = random.Random(seed)
    items = [
        make_item(n, model=f"m{m}", task={"key": str(n), "tags": ("law",)}) for n in range(30) for m in range(5)
    ]
    grades = {item.key: round(rng.gauss(2.4 + 0.3 * int(item.model[1]), 0.9)) for item in items}
    ratings = [
        make_rating(item, "a", default_answers(quality=min(max(grades[item.key], 1), 5))) for item in items
    ]
    board = report_of(StudyData(make_spec(), items, ratings)).leaderboard.boards["response_quality"]
    assert set(board.tags["law"].leaders) == {row.model for row in board.rows if row.rank[0] == 1}


@pytest.mark.parametrize("blind_spot", [False, True])
def test_an_adopted_judge_ranks_an_unrated_model_unless_it_misses_another_models_defects(blind_spot):
    rng = random.Random(5)
    items, ratings, verdicts = [], [], []
    for model in ("a", "b", "c", "d", "ours", "new"):
        for n in range(200):
            items.append(item := make_item(n, model=model, task={"key": str(n)}))
            truth = "yes" if rng.random() < 0.35 else "no"
            missed = blind_spot and model == "ours" and rng.random() < 0.5
            verdicts.append(make_verdict(item, "j", {"q": "no" if missed else truth}))
            if model != "new":
                ratings += [make_rating(item, r, {"q": noisy(rng, truth, ["yes", "no"], 0.15)}) for r in "xyz"]
    spec = make_spec(criteria=[{"key": "q", **BINARY}])
    board = report_of(StudyData(spec, items, ratings, verdicts)).leaderboard.boards["q"]
    assert board.judge_adopted
    assert (board.basis, board.uneven_judge and board.uneven_judge[0]) == (
        ("human", "ours") if blind_spot else ("judge_only", None)
    )


def test_a_second_rater_on_a_sample_finishes_the_rating_though_the_first_rated_everything():
    _truths, votes = two_votes(random.Random(6), ["yes", "no"], 90)
    data = grid([row[: 1 + (n % 3 == 0)] for n, row in enumerate(votes)], raters_per_item=2)
    data.samples.extend(SampleRecord(sample="s", item=item.key, probability=1 / 3) for item in data.items[::3])
    report = report_of(data)
    assert (report.selection, report.counts.rated, report.unfinished()) == ("sample", 30, None)


def test_a_check_that_does_not_apply_leaves_all_pass_to_the_others():
    rng = random.Random(7)
    truths, votes = two_votes(rng, ["pass", "fail"])

    def all_pass(other):
        rows = [[{"a": vote} | other for vote in row] for row in votes]
        judged = {"j": [{"a": truth, "b": other.get("b") or rng.choice(["pass", "fail"])} for truth in truths]}
        *_, found = report_of(grid(rows, judged, criterion=CHECKLIST)).criteria.values()
        return found.kind, found.raters.alpha, found.judges["j"].kappa

    assert all_pass({}) == all_pass({"b": "pass"})
    assert all_pass({})[0] == "binary"


def test_a_pilot_that_was_only_harder_than_the_rest_is_no_tie_break():
    rng, options = random.Random(8), ["yes", "no"]
    truths = [rng.choice(options) for _ in range(500)]
    rows = [
        [noisy(rng, t, options, 0.35 if n < 100 else 0.06) for _ in range(2 + (n < 100))]
        for n, t in enumerate(truths)
    ]
    assert report_of(grid(rows)).counts.tie_breaks == 0


def test_an_enriched_sample_with_only_its_flagged_items_rated_speaks_for_those_alone():
    data = grid([["yes", "yes"]] * 30 + [[]] * 60)
    chances = [0.8] * 30 + [0.2] * 60
    data.samples.extend(
        SampleRecord(sample="s", item=item.key, probability=p)
        for item, p in zip(data.items, chances, strict=True)
    )
    assert report_of(data).selection == "unknown"


@pytest.mark.parametrize(("longest", "found"), [(1000, True), (280, False)])
def test_pairs_from_one_model_have_a_length_bias_unless_their_lengths_hardly_differ(longest, found):
    rng = random.Random(3)

    def text():
        return "x" * rng.randint(270, longest)

    items = [make_item(n, model_b="model-a", response=text(), response_b=text()) for n in range(200)]
    truths = [rng.choice("ab") for _ in items]
    longer = ["a" if item.length > item.length_b else "b" for item in items]
    verdicts = {judge("j", "Acme"): [rng.choice(pair) for pair in zip(truths, longer, strict=True)]}
    figures = report_of(grid([[t] * 3 for t in truths], verdicts, criterion=PREFERENCE, items=items)).criteria[
        "q"
    ]
    assert ((figures.judges["j"].length_bias.low or 0) > 0) == found
    assert (figures.judges["j"].length_bias.value is not None) == found
    assert figures.judges["j"].favoritism.reason == "one_model"
    assert figures.judge_families["Acme"].minus_raters == {}


def test_a_score_near_the_top_of_its_scale_has_more_room_below_than_above():
    score = section(grid([[5] * 3] * 57 + [[3] * 3] * 3, criterion=SCALE)).models["model-a"].human
    assert score.value == 4.9
    assert (score.low, score.high) == pytest.approx((4.7120, 4.9664), abs=1e-4)


@pytest.mark.parametrize(("defects", "ahead"), [(4, None), (6, "new")])
def test_no_model_is_ahead_on_fewer_differences_than_a_sign_test_takes(defects, ahead):
    votes = [[answer] * 3 for n in range(40) for answer in ("no", "yes" if n < defects else "no")]
    data = grid(votes, models=["new", "old"] * 40, clusters=[n // 2 for n in range(80)])
    assert report_of(data).leaderboard.boards["q"].comparisons[0].better == ahead


@pytest.mark.parametrize("rotating", [False, True])
def test_a_stricter_rater_does_not_make_a_fair_judge_seem_kind_to_its_weaker_family(rotating):
    rng = random.Random(2)

    def seen(quality):
        return min(max(round(quality + rng.gauss(0, 0.4)), 1), 5)

    qualities = [rng.gauss(2.6 + 0.8 * (n % 2), 0.6) for n in range(3000)]
    votes = [[seen(q - 0.5), seen(q + 0.5), seen(q) if rotating else None] for q in qualities]
    for row in votes if rotating else ():
        row[rng.randrange(3)] = None
    design = {"models": ["gpt-4o", "claude-3"] * 1500, "clusters": [n // 2 for n in range(3000)]}
    data = grid(votes, {"gpt-judge": [*map(seen, qualities)]}, criterion=SCALE, **design)
    assert section(data).judges["gpt-judge"].favoritism.vs_humans.value == pytest.approx(0, abs=0.07)


@pytest.mark.parametrize(("kinder", "basis"), [(0, "judge_only"), (12, "human")])
def test_a_judge_that_is_slightly_kinder_to_its_family_does_not_rank_it(kinder, basis):
    truth = [n // 3 % 4 + 1 for n in range(300)]
    votes = [[t] * 3 * (n % 3 < 2) for n, t in enumerate(truth)]
    verdicts = [t + (n % 3 == 0 and n < 3 * kinder) for n, t in enumerate(truth)]
    design = {"models": ["gpt-4o", "claude-3", "late"] * 100, "clusters": [n // 3 for n in range(300)]}
    report = report_of(grid(votes, {"gpt-judge": verdicts}, criterion=SCALE, **design))
    assert report.criteria["q"].judges["gpt-judge"].favoritism.finding == "not_detected"
    assert report.leaderboard.boards["q"].basis == basis
