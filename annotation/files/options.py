"""What a user states about files that do not say it themselves."""

from annotation.errors import InputError
from annotation.rubric.kinds import Settings


class ReadOptions(Settings, frozen=True, kw_only=True):
    """Goes to JSON with `msgspec.to_builtins`, and back with `msgspec.convert`."""

    # Column, or `TABLE:column`, -> what it holds. See `columns.py`. Other columns go by their names.
    columns: dict[str, str] = {}
    encoding: str = ""
    # For rows that name no model.
    model: str = ""
    # Whose answers a table with no `rater` or `judge` column holds. State at most one.
    rater: str = ""
    judge: str = ""
    final: bool = False

    @property
    def source(self) -> str:
        """The stated source, spelled as after `@` in a mapping."""
        return (
            "final"
            if self.final
            else f"judge:{self.judge}"
            if self.judge
            else self.rater and f"rater:{self.rater}"
        )


class Unstated(InputError):
    """A problem that an option would mend. A page shows the problem, and a command the option too."""

    def __init__(self, option: str, *problems: str) -> None:
        super().__init__(*problems)
        self.option = option

    def __str__(self) -> str:
        return "\n".join([f"{self.problems[0]} ({self.option})", *self.problems[1:]])
