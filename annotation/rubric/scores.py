"""Scores that a study derives from its criteria: the `[[scores]]` of `study.toml`.

A score is only declared here. `agreement/leaderboard/measures.py` computes it.
"""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from django.utils.translation import gettext as _
from msgspec import Meta

from annotation.rubric.kinds import Binary, Checklist, Criterion, Keyed, Scale


class Derived(Keyed, frozen=True, kw_only=True):
    # A binary criterion. Its critical answer gives the item the lowest score.
    requires: str = ""
    # The list of tasks is fixed: a task that a model did not answer gives it the lowest score.
    every_task: bool = False

    accepts: ClassVar[tuple[type[Criterion], ...]] = (Checklist,)

    @property
    def sources(self) -> tuple[str, ...]:
        """The keys of the criteria that the score is made of."""
        raise NotImplementedError


class OfOne(Derived, frozen=True, kw_only=True):
    of: str

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.of,)


class AllPass(OfOne, frozen=True, kw_only=True, tag="all_pass"):
    """1 if every check passes, 0 if any fails, and otherwise undecided."""


class WeightedShare(OfOne, frozen=True, kw_only=True, tag="weighted_share"):
    """The share of a checklist's points that an item earns."""


class PassRate(OfOne, frozen=True, kw_only=True, tag="pass_rate"):
    """The share of generations that escape a binary criterion's critical answer."""

    accepts = (Binary,)


class PassAtK(OfOne, frozen=True, kw_only=True, tag="pass_at_k"):
    """The chance that at least one of `k` generations for a task passes."""

    k: Annotated[int, Meta(ge=1, le=1000)]

    accepts = (Binary, Checklist)


class Composite(Derived, frozen=True, kw_only=True, tag="composite"):
    """A weighted mean of criteria, each as a share of its maximum."""

    weights: Annotated[dict[str, Annotated[float, Meta(gt=0, le=1e9)]], Meta(min_length=1)]
    # Short of a ruling, a scale counts by its raters' mean and not by their median.
    average_raters: bool = False

    accepts = (Binary, Scale, Checklist)

    @property
    def sources(self) -> tuple[str, ...]:
        # Heaviest first: PostgreSQL does not keep the order of a JSON object's keys.
        return tuple(sorted(self.weights, key=lambda key: (-self.weights[key], key)))


class Mean(Derived, frozen=True, kw_only=True, tag="mean"):
    """The mean of scales that have the same points, on those points."""

    of: Annotated[tuple[str, ...], Meta(min_length=1)]

    accepts = (Scale,)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.of


Score = AllPass | WeightedShare | PassRate | PassAtK | Composite | Mean


def all_scores(criteria: Sequence[Criterion], declared: Sequence[Score]) -> list[Score]:
    """The declared scores, then all-pass and the weighted share of each checklist that lacks them."""
    scores = list(declared)
    covered = {(type(score), score.sources) for score in declared if not score.requires}
    for checklist in (criterion for criterion in criteria if isinstance(criterion, Checklist)):
        key, names = checklist.key, {"checklist": checklist.name}
        usual = (
            AllPass(key=f"{key}_all_pass", of=key, title=_("%(checklist)s: all-pass") % names),
            WeightedShare(key=f"{key}_weighted", of=key, title=_("%(checklist)s: weighted share") % names),
        )
        scores += [score for score in usual if (type(score), score.sources) not in covered]
    return scores


def all_pass_criteria(criteria: Sequence[Criterion], declared: Sequence[Score]) -> dict[str, Binary]:
    """A checklist's key -> its all-pass as a yes/no criterion, on which judges are validated too."""
    return {
        score.of: Binary(key=score.key, title=score.name, critical="no", question=_("Does every check pass?"))
        for score in reversed(all_scores(criteria, declared))
        if isinstance(score, AllPass) and not score.requires
    }


def check_scores(criteria: Sequence[Criterion], declared: Sequence[Score]) -> None:
    """Raise `ValueError` for a score that this rubric cannot give."""
    by_key = {criterion.key: criterion for criterion in criteria}
    taken = {key.casefold() for key in by_key}
    for score in all_scores(criteria, declared):
        names = {"score": score.key}
        if score.key.casefold() in taken:
            raise ValueError(_("the key “%(score)s” is taken; give the score another") % names)
        taken.add(score.key.casefold())
        for source in score.sources:
            if not isinstance(by_key.get(source), score.accepts):
                kinds = ", ".join(str(kind.__struct_config__.tag) for kind in score.accepts)
                raise ValueError(
                    _("the score %(score)s needs “%(source)s” to be a criterion of one of the kinds: %(kinds)s")
                    % (names | {"source": source, "kinds": kinds})
                )
        if score.requires and not isinstance(by_key.get(score.requires), Binary):
            raise ValueError(_("the score %(score)s can only require a binary criterion") % names)
        if isinstance(score, Mean) and len({by_key[source].points for source in score.sources}) > 1:
            raise ValueError(_("the score %(score)s averages different scales; make it a composite") % names)
