"""Long texts that many calls share are stored once, and named by their hash."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from annotation.bulk import chunks
from judging.models import Passage

LONG = 200

# A text itself, or {"passage": its digest}.
Part = str | dict[str, str]


def refer(text: str, passages: dict[str, str]) -> Part:
    """What to store in place of the text. A long one is added to `passages`, for `keep`."""
    if len(text) < LONG:
        return text
    digest = sha256(text.encode()).hexdigest()[:32]
    passages[digest] = text
    return {"passage": digest}


def keep(study_id: int, passages: dict[str, str]) -> None:
    for digests in chunks(sorted(passages), 500):
        known = Passage.objects.filter(study=study_id, digest__in=digests).values_list("digest", flat=True)
        new = sorted(set(digests).difference(known))
        rows = [Passage(study_id=study_id, digest=digest, text=passages[digest]) for digest in new]
        Passage.objects.bulk_create(rows, ignore_conflicts=True)


def texts_of(study_id: int, parts: Iterable[Any]) -> list[str]:
    parts = list(parts)
    digests = {part["passage"] for part in parts if isinstance(part, dict)}
    texts = dict(Passage.objects.filter(study=study_id, digest__in=digests).values_list("digest", "text"))
    return [part if isinstance(part, str) else texts[part["passage"]] for part in parts]
