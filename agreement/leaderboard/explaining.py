"""The sentences around a board: what its score means, who leads, and what a reader must know."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from agreement.leaderboard.board import MAX_RANKED
from agreement.leaderboard.ranking import MAX_MISSING, circles
from agreement.leaderboard.schema import Basis, Board, Comparison, Figure, Row
from agreement.rendering.numbers import count, exact, show
from agreement.rendering.topic import scale_words
from agreement.report.schema import Report
from annotation.rubric.kinds import Binary, Scale
from annotation.rubric.scores import AllPass, Composite, Mean, PassAtK, PassRate, Score, WeightedShare
from annotation.rubric.spec import StudySpec


def basis_name(basis: Basis) -> str:
    return {"human": _("Raters"), "judge_only": _("Judge only"), "corrected": _("Corrected")}[basis]


def meaning(spec: StudySpec, key: str, score: Score | None) -> str:
    if score is None:
        return _criterion_meaning(spec, key)
    names = {source: spec.criterion(source).name for source in score.sources}
    match score:
        case AllPass():
            text = _("The share of responses that pass every check.")
        case WeightedShare():
            text = _("The share of the checklist’s points that a response earns, on average.")
        case PassRate():
            text = _("The share of generations that pass “%(name)s”.") % {"name": names[score.of]}
        case PassAtK():
            text = _("The chance that at least one generation out of %(k)s passes, averaged over tasks.") % {
                "k": score.k
            }
        case Mean():
            text = _("The mean of: %(parts)s.") % {"parts": ", ".join(names.values())}
        case Composite():
            total = sum(score.weights.values())
            parts = ", ".join(
                f"{name} {show(score.weights[key] / total, 'share')}" for key, name in names.items()
            )
            text = _("A share of the maximum, weighted: %(parts)s.") % {"parts": parts}
    if score.requires:
        text += " " + _("A response that fails “%(name)s” gets the lowest score.") % {
            "name": spec.criterion(score.requires).name
        }
    return text


def _criterion_meaning(spec: StudySpec, key: str) -> str:
    criterion = spec.criterion(key)
    if isinstance(criterion, Scale):
        ends = {"worst": exact(criterion.points[0]), "best": exact(criterion.points[-1])}
        return _("Mean score, from %(worst)s (worst) to %(best)s (best)") % ends + f"{scale_words(criterion)}."
    if not isinstance(criterion, Binary):
        return _("The share of wins against the opponents that the model met. A tie counts half.")
    if criterion.critical == "yes":
        return _("The share of “%(yes)s”. Lower is better.") % {"yes": criterion.label("yes")}
    return _("The share of “%(yes)s”. Higher is better.") % {"yes": criterion.label("yes")}


def lead_sentence(board: Board) -> str:
    ranked = [row for row in board.rows if row.rank]
    first = [row.model for row in ranked if row.rank and row.rank[0] == 1]
    if not ranked:
        return ""
    if not any(pair.better for pair in board.comparisons) or not 0 < len(first) <= 5:
        return _("The data cannot tell which model is best.")
    if len(first) > 1:
        return _("The data cannot tell which of these is best: %(models)s.") % {"models": ", ".join(first)}
    alone = any(row.rank == (1, 1) for row in ranked)
    text = (
        _("%(model)s is ahead of every other ranked model.")
        if alone
        else _("Of the ranked models, only %(model)s is beaten by nobody.")
    )
    return text % {"model": first[0]}


def lacks_verdicts(board: Board, row: Row) -> bool:
    """Whether the judge has scored clearly less of this model's work than of another's."""
    most = max(other.judge_only.coverage or 0 for other in board.rows)
    return 0 < (row.judge_only.coverage or 0) < most * (1 - MAX_MISSING)


def in_doubt(report: Report, judge: str | None) -> bool:
    """Whether a judge's scores have to be marked as not adopted."""
    return judge is not None and judge not in (*report.leaderboard.adopted, *report.leaderboard.exact)


def all_rated(board: Board) -> bool:
    return all(row.human.coverage in (1, None) for row in board.rows) and any(
        r.human.score.n for r in board.rows
    )


def bias_notes(figures: Iterable[Figure]) -> list[str]:
    found = {figure.bias for figure in figures}
    sentences = {
        "favors_own_family": _("†† The judge favors this model’s family, and may not rank it on its own."),
        "tilt": _("† The judge is kinder to this model’s family than the raters are."),
    }
    return [sentence for bias, sentence in sentences.items() if bias in found]


def undecided_words(rows: list[Row]) -> str:
    """How many outcomes are undecided, and in which column if there are two. Empty if none is."""
    sources: tuple[Basis, ...] = ("human", "judge_only")
    totals = {
        basis: sum(getattr(row, basis).undecided for row in rows)
        for basis in sources
        if any(getattr(row, basis).score.n for row in rows)
    }
    return ", ".join(
        f"{count(n)} ({basis_name(basis)})" if len(totals) > 1 else count(n) for basis, n in totals.items() if n
    )


def other_leaders(board: Board) -> list[str]:
    """Each judge that scores some model better than the one in the first row, with its best."""
    found, sign = [], 1 if board.higher_is_better else -1
    for judge in board.rows[0].by_judge if board.rows else ():
        values = {row.model: row.by_judge[judge].score.value for row in board.rows}
        scores = {model: sign * value for model, value in values.items() if value is not None}
        if judge != board.judge and (first := scores.get(board.rows[0].model)) is not None:
            best = max(scores, key=scores.__getitem__)
            found += [f"{judge} ({best})"] * (scores[best] > first)
    return found


def essentials(report: Report, board: Board, score: Score | None) -> list[str]:
    """The notes without which the table would mislead."""
    rows, people = board.rows, report.leaderboard.participants
    rests = {
        "human": _("Ranks rest on the raters’ scores."),
        "judge_only": _("Ranks rest on the judge’s scores."),
        "corrected": _(
            "Ranks rest on the corrected scores: the raters’, adjusted by the judge’s verdicts "
            "on the items that the sample was drawn from, as far as the judge follows the raters."
        ),
    }
    undecided = undecided_words(rows)
    failed = any(people[row.model].failed for row in rows)
    ranked, doubted = any(row.rank for row in rows), in_doubt(report, board.judge)
    unscored = [row.model for row in rows if getattr(row, board.basis).score.value is None]
    apart = [pair for pair in board.comparisons if not pair.tasks]
    not_compared = (
        _(
            "Pairs of models that met neither each other nor the same opponent on a scored task, "
            "and are not tested: %(n)s."
        )
        if board.kind == "preference"
        else _("Pairs with no scored task in common cannot be compared: %(n)s.")
    )
    short = {row.model: n for row in rows if (n := getattr(row, board.basis).tasks_left_out)}
    blank = [f"{row.model} ({count(row.left_blank)})" for row in rows if row.left_blank]
    unrated = [row.model for row in rows if row.judge_only.score.n and not row.human.score.n]
    dissent = other_leaders(board)
    family = board.judge and report.judges[board.judge].family
    kin = [row.model for row in rows if family and people[row.model].family == family]
    absent = [
        name
        for name, one in people.items()
        if one.role == "model" and one.failed == one.generations and all(row.model != name for row in rows)
    ]
    said = (
        # A judge that is not adopted has a warning of its own.
        (ranked and (board.basis != "judge_only" or not doubted), rests[board.basis]),
        (
            ranked and unscored,
            _("Not ranked, as they have no score under “%(column)s”: %(models)s.")
            % {"column": basis_name(board.basis), "models": ", ".join(unscored)},
        ),
        (
            not ranked and len(rows) - len(unscored) > MAX_RANKED,
            _("With more than %(n)s models, pairs are not compared and there are no ranks.")
            % {"n": MAX_RANKED},
        ),
        (
            board.judge in report.leaderboard.exact,
            _("The verdicts of %(judge)s come from running tests or matching fields, and need no adoption.")
            % {"judge": board.judge},
        ),
        (
            board.judge_adopted,
            _("The judge is %(judge)s, adopted on the ratings so far.") % {"judge": board.judge},
        ),
        (
            doubted and board.basis != "judge_only",
            _("The judge-only scores come from %(judge)s, which has not been adopted.")
            % {"judge": board.judge},
        ),
        (
            (board.kind != "preference" and board.comparisons and not board.common_tasks)
            or any(row.on_common_tasks for row in rows),
            _(
                "Not every model answered every task, so each pair is compared on those it shares. "
                "Tasks common to all: %(n)s."
            )
            % {"n": count(board.common_tasks)},
        ),
        (apart, not_compared % {"n": count(len(apart))}),
        (
            board.kind == "preference" and any(pair.tasks and not pair.win_rate for pair in board.comparisons),
            _("Models that met in no scored pair are compared by their wins against the same opponents."),
        ),
        (
            board.kind == "preference" and any(one.role != "model" for one in people.values()),
            _("Pairs against a withdrawn model or a self-check count too."),
        ),
        *(
            (
                True,
                _("These models beat each other in a circle, which gives no order among them: %(models)s.")
                % {"models": ", ".join(row.model for row in rows if row.model in circle)},
            )
            for circle in circles(board.comparisons)
        ),
        (
            short,
            _("Tasks left out for having too few scored generations: %(models)s.")
            % {"models": ", ".join(f"{name} ({count(n)})" for name, n in short.items())},
        ),
        (
            blank and any(row.human.score.n for row in rows),
            _("The raters’ scores leave out responses where the answer was left blank: %(models)s.")
            % {"models": ", ".join(blank)},
        ),
        (
            any(pair.verdicts_missing for pair in board.comparisons),
            _(
                "Where many verdicts are missing on the tasks that the judge was given, "
                "a lead counts only if it would hold whatever they were."
            ),
        ),
        (
            any(0 < (row.judge_only.coverage or 0) < 1 - MAX_MISSING for row in rows),
            _("A judge-only score describes only the responses that have a verdict."),
        ),
        (
            board.basis == "judge_only" and board.judge_adopted and board.favoritism_untested and rows[1:],
            _("The judge could not be tested for favoritism, so it may favor some of these models."),
        ),
        (
            board.basis == "judge_only" and kin and len(kin) < len(rows),
            _("The judge is of the same family as %(models)s, and may be kinder to it.")
            % {"models": ", ".join(kin)},
        ),
        (
            board.basis == "judge_only" and doubted and dissent,
            _("Other judges score another model best: %(leaders)s.") % {"leaders": ", ".join(dissent)},
        ),
        (
            board.judge and board.judge_adopted != (report.judges[board.judge].decision == "adopt"),
            _("A judge counts as adopted here if the whole study adopts it and this part does not reject it."),
        ),
        (
            board.basis == "judge_only" and unrated and any(row.human.score.n for row in rows),
            _("No rated response here checks the judge on: %(models)s.") % {"models": ", ".join(unrated)},
        ),
        (
            board.raters_differ,
            _(
                "Some of these models were rated largely by different people, so a gap may be one between "
                "raters."
            ),
        ),
        (
            board.uneven_judge,
            _(
                "Measured against the raters, the judge is clearly kinder to %(kind)s than to %(harsh)s, so "
                "the ranks do not rest on its scores alone."
            )
            % dict(zip(("kind", "harsh"), board.uneven_judge or ("", ""), strict=True)),
        ),
        (absent, _("Not listed, as every generation failed: %(models)s.") % {"models": ", ".join(absent)}),
        (
            undecided and isinstance(score, WeightedShare | Composite),
            _(
                "Responses with an unanswered check: %(n)s. The two figures count those checks as fails "
                "and as passes."
            )
            % {"n": undecided},
        ),
        (
            undecided and not isinstance(score, WeightedShare | Composite),
            _(
                "Undecided outcomes, where no check fails but one is unanswered or tied: %(n)s. "
                "The two figures count those as fails and as passes."
            )
            % {"n": undecided},
        ),
        (failed and score, _("A failed generation gets the lowest score.")),
        (
            failed and not score,
            _("A failed generation has no answer to this question, and is not in the score."),
        ),
        (
            any(lacks_verdicts(board, row) for row in rows),
            _("‡ Fewer of this model’s responses have a verdict. If the rest are worse, this flatters it."),
        ),
    )
    return [sentence for applies, sentence in said if applies] + bias_notes(row.judge_only for row in rows)


def notes(report: Report, board: Board, score: Score | None) -> list[str]:
    rows = board.rows
    rated = any(row.human.score.n for row in rows)
    by_check = any(report.criteria[key].kind == "checklist" for key in board.criteria)
    values = [getattr(row, board.basis).score.value for row in rows if row.rank]
    said = (
        (
            values != sorted(values, reverse=board.higher_is_better),
            _(
                "Rows are ordered by the comparisons of pairs on the tasks that they share, not by score. "
                "There each task counts once, and in a score each response does."
            ),
        ),
        (
            any(row.rank and row.rank[0] < row.rank[1] for row in rows),
            _("A rank such as 1–3 spans the places that the data cannot rule out."),
        ),
        (
            board.judge and all_rated(board),
            _("Every response is rated, so the judge has nothing to correct."),
        ),
        (
            by_check and any(row.not_final for row in rows),
            _("A check with no final label yet counts by the raters’ majority."),
        ),
        (
            by_check and isinstance(score, WeightedShare | Composite) and any(row.not_final for row in rows),
            _("With a tied vote it earns half its points."),
        ),
        (
            not score and any(row.not_final for row in rows),
            _(
                "An item with no final label counts by the raters’ consensus if it has all its ratings and "
                "this question is not in dispute, or a third rater broke the tie. Otherwise it counts by their "
                "mean."
            ),
        ),
        (
            rated and isinstance(score, WeightedShare),
            _(
                "The agreement report’s share of checks passed can differ: it pools all the checks "
                "with no weights, and takes the raters’ mean where a label is not final."
            ),
        ),
        (
            rated and isinstance(score, Composite) and score.average_raters,
            _("The raters’ scores are averaged, unless an arbiter has ruled."),
        ),
        (
            any(row.human.undecided or row.judge_only.undecided for row in rows),
            _("Where a score has two figures, differences and tags use the lower one."),
        ),
        (
            any(row.after_second_look for row in rows),
            _("After a second look, people’s labels replace the judge’s on the items that were sent to them."),
        ),
        (score and score.every_task, _("A task that a model did not answer gets the lowest score.")),
    )
    return [sentence for applies, sentence in said if applies]


def comparison_note(board: Board, pairs: list[Comparison]) -> str:
    said = (
        (
            True,
            _(
                "Each pair is compared on the same tasks. An interval is for its pair alone; p is adjusted "
                "for the number of pairs by Holm’s method, and a model is ahead if p is under 0.05."
            ),
        ),
        (
            board.basis == "corrected" and board.kind != "preference",
            _(
                "The judge’s correction is fitted to each difference anew, so a difference need not equal "
                "one corrected score less the other."
            ),
        ),
        (
            any(getattr(row, board.basis).undecided for row in board.rows),
            _(
                "A difference counts undecided outcomes as fails. Its p also requires the lead to hold if "
                "those of the model behind are passes, so p can be high although the interval excludes zero."
            ),
        ),
        (
            any(pair.verdicts_missing for pair in pairs),
            _("Where many verdicts are missing, p counts them against the lead. The interval does not."),
        ),
    )
    return " ".join(sentence for applies, sentence in said if applies)
