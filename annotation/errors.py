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
        # (File, message) -> its rows. A fault that many rows share must not crowd out the others.
        self.rows: dict[tuple[str, str], list[int]] = {}
        self.count = 0

    def add(self, origin: tuple[str, int] | None, message: str) -> None:
        file, row = origin or ("", 0)
        self.count += 1
        if len(self.rows) < self.SHOWN or (file, message) in self.rows:
            self.rows.setdefault((file, message), []).append(row)

    @property
    def messages(self) -> list[str]:
        messages = []
        for (file, message), rows in self.rows.items():
            place = _("%(file)s, row %(row)s: ") % {"file": file, "row": rows[0]} if file else ""
            if others := list(dict.fromkeys(rows))[1:]:
                listed = ", ".join(map(str, others[:10])) + (f", … {others[-1]}" if others[10:] else "")
                message += " " + _("Other such rows (%(n)s): %(rows)s.") % {"n": len(others), "rows": listed}
            messages.append(place + message)
        return messages

    def check(self) -> None:
        if hidden := self.count - sum(map(len, self.rows.values())):
            raise InputError(*self.messages, _("More problems, not shown: %(n)s.") % {"n": hidden})
        if self.count:
            raise InputError(*self.messages)
