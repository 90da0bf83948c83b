"""Errors that a user can mend. Pages, the API and commands show them as they are."""

from django.utils.translation import gettext as _


class InputError(Exception):
    """Bad input: exit status 2, or HTTP 400. Each problem is one sentence that says how to mend it."""

    def __init__(self, *problems: str) -> None:
        self.problems = [str(problem) for problem in problems]
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Conflict(InputError):
    """The input was fine, but the state has moved on: HTTP 409. `code` is for programs."""

    def __init__(self, problem: str, *, code: str = "conflict") -> None:
        super().__init__(problem)
        self.code = code


class Problems:
    """Gathers a file's faults, so that the user sees them together, each with its file and row."""

    SHOWN = 50

    def __init__(self) -> None:
        self.messages: list[str] = []
        self.count = 0

    def add(self, origin: tuple[str, int] | None, message: str) -> None:
        self.count += 1
        if self.count <= self.SHOWN:
            place = _("%(file)s, row %(row)s: ") % {"file": origin[0], "row": origin[1]} if origin else ""
            self.messages.append(place + message)

    def check(self) -> None:
        if self.count > self.SHOWN:
            raise InputError(
                *self.messages, _("More problems, not shown: %(n)s.") % {"n": self.count - self.SHOWN}
            )
        if self.count:
            raise InputError(*self.messages)
