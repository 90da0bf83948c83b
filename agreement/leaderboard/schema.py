"""The leaderboard, as it stands in the JSON report."""

from typing import Literal

from agreement.stats.results import Estimate, Result

# Where a score comes from: people alone, the judge alone, or the judge corrected by people.
Basis = Literal["human", "judge_only", "corrected"]
Bias = Literal["favors_own_family", "tilt"]


class Figure(Result, frozen=True, kw_only=True):
    """A model's score from one source. `coverage` is the share of its responses that have one."""

    score: Estimate
    coverage: float | None
    # Outcomes that a check leaves open. `score` counts them as fails, and `at_best` as passes.
    undecided: int = 0
    at_best: Estimate | None = None
    # What a judge's score must be marked with.
    bias: Bias | None = None
    # Of a score from a checklist: the share of its responses' checks that have an answer.
    checks_answered: float | None = None
    # For pass@k: the tasks that are left out for having fewer than k scored generations.
    tasks_left_out: int = 0


class Row(Result, frozen=True, kw_only=True):
    model: str
    # The best and the worst place that the data allow. None if the model is compared with nobody.
    rank: tuple[int, int] | None
    human: Figure
    judge_only: Figure
    corrected: Figure
    # Rated items whose labels are not final yet.
    not_final: int
    # Rated responses that have no score from people, because the question was left blank.
    left_blank: int = 0
    # The score on the tasks that every ranked model answered, if they did not all answer the same.
    on_common_tasks: Estimate | None
    # The judge's score after people's second look has replaced its verdicts, if there was one.
    after_second_look: Estimate | None
    # Every judge's score, if there are several.
    by_judge: dict[str, Figure]


class Comparison(Result, frozen=True, kw_only=True):
    """The first model's score less the second's, on the tasks that they share."""

    models: tuple[str, str]
    # Those of them that the difference rests on.
    tasks: int
    difference: Estimate
    # For a preference: the first model's share of wins against the second. A tie is half.
    # None if they never met: `difference` is then of their win rates against the same opponents.
    win_rate: Estimate | None
    # Holm-adjusted over the board's pairs. `better` is the model ahead, if that is under 0.05.
    p_value: float | None
    better: str | None
    # So many verdicts are missing that `p_value` takes them all to go against the lead.
    verdicts_missing: bool = False


class TagCut(Result, frozen=True, kw_only=True):
    """Each scored model that is not among the `leaders` is beaten. They are empty if nothing can be tested."""

    tasks: int
    # Those of them that the scores rest on.
    scored: int
    basis: Basis
    scores: dict[str, Estimate]
    leaders: list[str]


class Board(Result, frozen=True, kw_only=True):
    """One axis: a criterion or a derived score. Rows are in order, best first."""

    # A criterion's kind, or a derived score's.
    kind: str
    criteria: list[str]
    share: bool
    higher_is_better: bool
    # What the ranks, comparisons and tag cuts rest on.
    basis: Basis
    judge: str | None
    judge_adopted: bool
    favoritism_untested: bool
    rows: list[Row]
    comparisons: list[Comparison]
    common_tasks: int
    # The largest tags. Any other can be had by cutting the report.
    tags: dict[str, TagCut]
    # Why the judge ranks nothing: it is kinder than the raters to the first of these, beside the second.
    uneven_judge: tuple[str, str] | None = None
    # Two ranked models were rated largely by different people.
    raters_differ: bool = False


class Participant(Result, frozen=True, kw_only=True):
    """Who took part in what. A withdrawn model and a self-check are on no board."""

    family: str | None
    role: Literal["model", "self_check", "withdrawn"]
    tasks: int
    tasks_by_tag: dict[str, int]
    # Failed ones included. In a study of pairs, the pairs that the model is in.
    generations: int
    failed: int
    # Over the generations that state them: the mean of one, of a task with its repeats, and the sum.
    cost: Estimate | None
    cost_per_task: float | None
    total_cost: float | None
    latency: Estimate | None
    # The generations that state no cost, if others do.
    unpriced: int = 0


class Leaderboard(Result, frozen=True, kw_only=True):
    tasks: int
    tasks_by_tag: dict[str, int]
    # The judges that the whole study adopts and this part does not reject. The part may have no ratings.
    adopted: list[str]
    # The judges that run tests or match fields, and so need no adoption, unless people's ratings reject them.
    exact: list[str] = []
    participants: dict[str, Participant]
    boards: dict[str, Board]
