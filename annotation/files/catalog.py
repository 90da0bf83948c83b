"""The items of a study, stored or just read: which item a row means, and which task it answers."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import eq

from django.utils.translation import gettext as _
from msgspec import Struct

from annotation.errors import InputError
from annotation.files.names import Names
from annotation.records import ItemKey, ItemPurpose, ItemRecord, TaskRecord
from annotation.rubric.kinds import Check

# A text of more characters is no answer to a rubric.
LONGEST_GRADE = 25
_WHOLE = re.compile(r"(\d+)[.,]0+")


class Entry(Struct, gc=False):
    """All that labels need of an item. A stored one leaves its response behind."""

    key: ItemKey
    task: str
    checks: tuple[Check, ...]
    purpose: ItemPurpose
    # Of the whole responses, thinking included, which is what marks point into.
    lengths: tuple[int, int]
    item: ItemRecord | None = None
    # Hashes of a stored item's prompt and response, or responses, if it has a prompt.
    texts: tuple[int, ...] = ()
    model_b: str = ""
    stored_task: TaskRecord | None = None


def hashes(*texts: str) -> tuple[int, ...]:
    """Equal for texts that a reader cannot tell apart, as when saved on Windows or macOS."""
    return tuple(
        hash(unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r", "").strip())
        for text in texts
    )


def texts_of(item: ItemRecord) -> tuple[int, ...]:
    return hashes(item.task.prompt, item.response, *([item.response_b] if item.model_b else []))


def _wording(task: TaskRecord) -> tuple[int, ...]:
    return hashes(task.prompt, task.context)


def only(found: list[Entry]) -> Entry:
    """The item of a row that has no id."""
    if len(found) != 1:
        raise InputError(
            _("With no id, a row needs the texts and model of exactly one item. It matches %(n)s.")
            % {"n": len(found)}
        )
    return found[0]


def _numbered_anew(id: str, other: Entry) -> InputError:
    return InputError(
        _(
            "The row has the id “%(id)s”, but the text of “%(other)s” (%(model)s). If the column "
            "only numbers the rows, do not read it as the id."
        )
        % {"id": id, "other": other.key[0], "model": other.key[1]}
    )


class Catalog:
    def __init__(self, stored: Iterable[ItemRecord], sealed_splits: Iterable[str] = ()) -> None:
        self.by_id: dict[str, dict[str, Entry]] = {}
        self.task_by_wording: dict[tuple[int, ...], str] = {}
        self.stored_tasks: dict[str, TaskRecord] = {}
        models, splits, tags = set(), set(), set[str]()
        for item in stored:
            self._enter(item, None)
            self.by_id[item.id][item.model].stored_task = self._shared(item.task)
            models |= {item.model, item.model_b}
            splits.add(item.task.split)
            tags.update(item.task.tags)
            if item.task.prompt.strip():
                self.task_by_wording.setdefault(_wording(item.task), item.task.key)
                self.by_id[item.id][item.model].texts = texts_of(item)
        self.models, self.tags = Names(sorted(models)), Names(sorted(tags))
        # Kept apart from `test`, the split `Test` would escape its seal.
        self.splits = Names([*sorted(splits), *sealed_splits])

    def _shared(self, task: TaskRecord) -> TaskRecord:
        """One record for the items of a task, unless they differ in it."""
        first = self.stored_tasks.setdefault(task.key, task)
        return first if first == task else task

    def entries(self) -> Iterator[Entry]:
        return (entry for entries in self.by_id.values() for entry in entries.values())

    @property
    def merged(self) -> list[str]:
        return self.models.merged + self.splits.merged + self.tags.merged

    def __contains__(self, key: ItemKey) -> bool:
        return key[1] in self.by_id.get(key[0], ())

    def is_reworded(self, item: ItemRecord) -> bool:
        stored = self.by_id[item.id][item.model].texts if item.key in self else ()
        return bool(stored) and stored != texts_of(item)

    def is_another(self, item: ItemRecord) -> bool:
        """Whether a stored item has its key and none of its texts. A correction keeps one of them."""
        stored = self.by_id[item.id][item.model].texts if item.key in self else ()
        return bool(stored) and set(stored).isdisjoint(texts_of(item))

    @cached_property
    def by_text(self) -> dict[int, list[Entry]]:
        """The items of each prompt and response, by its hash."""
        found: dict[int, list[Entry]] = {}
        for entry in self.entries():
            if entry.item and entry.item.task.prompt.strip():
                entry.texts = texts_of(entry.item)
            for text in set(entry.texts):
                found.setdefault(text, []).append(entry)
        return found

    @cached_property
    def by_task(self) -> dict[str, dict[str, Entry]]:
        """The items of each task that no model answered twice."""
        found: dict[str, list[Entry]] = {}
        for entry in self.entries():
            found.setdefault(entry.task, []).append(entry)
        by_model = {task: {entry.key[1]: entry for entry in entries} for task, entries in found.items()}
        return {task: entries for task, entries in by_model.items() if len(entries) == len(found[task])}

    def with_texts(self, texts: list[str], model: str = "") -> list[Entry]:
        """The items that have each of these as their prompt or a response."""
        wanted = set(hashes(*texts))
        near = min((self.by_text.get(text, []) for text in wanted), key=len, default=[])
        return [e for e in near if wanted <= set(e.texts) and (not model or e.key[1] == self.models(model))]

    def is_crossed(self, id: str, prompt: str, models: list[str], responses: list[str]) -> bool:
        """Whether a row names one of the pairs, by its two models or responses, the other way round."""
        named = [self.models(model) for model in models]
        shown = hashes(*responses)

        def fits(entry: Entry, step: int) -> bool:
            own = (texts_of(entry.item) if entry.item else entry.texts)[1:]
            # One response is enough, since a spreadsheet may have cut the other.
            same = any(map(eq, shown, own[::step])) or not (shown and own)
            return same and (not named or named == [entry.key[1], entry.model_b][::step])

        near = self._under(id).values() if id else self.with_texts([*filter(None, [prompt]), *responses])
        return any(fits(entry, -1) for entry in near) and not any(fits(entry, 1) for entry in near)

    def check_texts(self, entry: Entry, texts: list[str]) -> None:
        """A sheet that was sorted and numbered anew would put its labels on the wrong items."""
        for text in hashes(*texts):
            if (others := self.by_text.get(text)) and entry.texts and text not in entry.texts:
                raise _numbered_anew(entry.key[0], others[0])

    def _enter(self, item: ItemRecord, kept: ItemRecord | None) -> None:
        lengths = len(item.response) or item.length, len(item.response_b) or item.length_b
        self.by_id.setdefault(item.id, {})[item.model] = Entry(
            item.key, item.task.key, item.task.checks, item.purpose, lengths, kept, model_b=item.model_b
        )

    def add(self, items: list[ItemRecord]) -> None:
        """Enter new items, giving a task key to each that has none."""
        if loose := [item for item in items if not item.task.key]:
            self._name_tasks(loose, items)
        for item in items:
            self._enter(item, item)
        for index in ("by_task", "by_text"):
            vars(self).pop(index, None)

    def _name_tasks(self, loose: list[ItemRecord], items: list[ItemRecord]) -> None:
        """An id that models share; else the same prompt and context; else the item's own id."""
        models: dict[str, int] = {}
        by_id = {id: next(iter(entries.values())).task for id, entries in self.by_id.items()}
        for item in items:
            models[item.id] = models.get(item.id, 0) + 1
            if item.task.key:
                by_id.setdefault(item.id, item.task.key)
                if item.task.prompt.strip():
                    self.task_by_wording.setdefault(_wording(item.task), item.task.key)
        for item in loose:
            if item.id in by_id or models[item.id] > 1:
                item.task.key = by_id.get(item.id, item.id)
            elif item.task.prompt.strip():
                item.task.key = self.task_by_wording.setdefault(_wording(item.task), item.id)
            else:
                item.task.key = item.id

    def _under(self, id: str) -> dict[str, Entry]:
        # A spreadsheet or pandas may have written 12 as 12.0, on either side.
        entries = self.by_id.get(id) or self.by_id.get(
            whole[1] if (whole := _WHOLE.fullmatch(id)) else f"{id}.0"
        )
        return entries or self.by_task.get(id, {})

    def find(self, id: str, model: str, texts: list[str] | None = None) -> Entry:
        """Where models share an id, the row's `texts` may tell them apart."""
        entries = self._under(id)
        if texts and (not entries or (len(entries) > 1 and not model)) and (found := self.with_texts(texts)):
            entries = {entry.key[1]: entry for entry in found if entries.get(entry.key[1]) is entry}
            if not entries:
                raise _numbered_anew(id, found[0])
        if not entries:
            raise InputError(_("No response has the id “%(id)s”.") % {"id": id})
        # A later model's items may have ids of their own under the same task.
        if model and (
            entry := entries.get(self.models(model)) or self.by_task.get(id, {}).get(self.models(model))
        ):
            return entry
        if not model and len(entries) == 1:
            return next(iter(entries.values()))
        names = {"id": id, "model": model, "models": ", ".join(list(entries)[:10])}
        if model:
            raise InputError(_("The id “%(id)s” has no response by “%(model)s”, only by %(models)s.") % names)
        raise InputError(
            _("Several models answer the id “%(id)s”: %(models)s. Add a model column, or state the model.")
            % names
        )
