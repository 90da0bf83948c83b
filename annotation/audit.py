"""The audit log: who imported, changed, ruled, exported and approved."""

from annotation.models import Event, Study, User


def record(action: str, *, study: Study | None, user: User | None, **details: object) -> None:
    """Add a line. `details` are JSON values, and never hold a study's texts or a secret."""
    Event.objects.create(study=study, user=user, action=action, details=details)
