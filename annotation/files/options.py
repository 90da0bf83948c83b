"""What a user states about files that do not say it themselves."""

from annotation.errors import InputError
from annotation.rubric.kinds import Settings

# As a rater's or judge's name: each file or sheet is named for its own.
EACH = "*"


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
    # The names in headers, as in `Quality (Anna)`, that are those of raters.
    people: tuple[str, ...] = ()
    # An answer that differs from an imported one takes its place, as a new revision.
    correct: bool = False

    @property
    def states_source(self) -> bool:
        return bool(self.rater or self.judge or self.final)

    def source_of(self, stem: str) -> str:
        """The stated source of the table with this name, spelled as after `@` in a mapping."""
        role, name = ("judge", self.judge) if self.judge else ("rater", self.rater)
        name = stem if name == EACH else name
        return "final" if self.final else name and f"{role}:{name}"


class Unstated(InputError):
    """A problem that an option would mend. A page shows the problem, and a command the option too."""

    def __init__(self, option: str, *problems: str) -> None:
        super().__init__(*problems)
        self.option = option

    def __str__(self) -> str:
        return "\n".join([f"{self.problems[0]} ({self.option})", *self.problems[1:]])
