"""Scores that a study derives from its criteria: the `[[scores]]` of `study.toml`."""

from annotation.rubric.kinds import Key, Settings


class Score(Settings, frozen=True, kw_only=True):
    """A weighted mean of criteria."""

    key: Key
    title: str = ""
    weights: dict[str, float] = {}
