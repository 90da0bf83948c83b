"""What a study already has of a new row: its task, or the item itself under another id."""

from functools import cached_property
from itertools import islice

from annotation.files.catalog import Catalog, Entry, hashes, texts_of
from annotation.records import ItemRecord, TaskRecord


class StoredItems:
    """Ask before the new items are added to the catalog."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    @cached_property
    def _only_task(self) -> dict[tuple[int, ...], str]:
        """A prompt's hash -> its task, or "" if it has several."""
        found: dict[tuple[int, ...], str] = {}
        for entry in self.catalog.entries():
            if entry.texts and found.setdefault(entry.texts[:1], entry.task) != entry.task:
                found[entry.texts[:1]] = ""
        return found

    @cached_property
    def _answered(self) -> set[tuple[str, str]]:
        return {(entry.task, entry.key[1]) for entry in self.catalog.entries()}

    @cached_property
    def _alike(self) -> dict[tuple[object, ...], dict[str, list[Entry]]]:
        """The items by their texts and models, and then by task."""
        found: dict[tuple[object, ...], dict[str, list[Entry]]] = {}
        for entry in self.catalog.entries():
            same = found.setdefault((entry.texts, entry.key[1], entry.model_b), {})
            same.setdefault(entry.task, []).append(entry)
        return found

    def _like(self, item: ItemRecord) -> dict[str, list[Entry]]:
        return self._alike.get((texts_of(item), item.model, item.model_b), {})

    def task_of(self, id: str, item: ItemRecord) -> TaskRecord | None:
        """The task that a row answers: by its id or task_id, else as the only one with its wording."""
        entries, tasks, task = self.catalog.by_id.get(id, {}), self.catalog.stored_tasks, item.task
        if not (entries or task.key or id in tasks):
            return self._worded_alike(item)
        named = [entries[item.model]] if item.model in entries else entries.values()
        found = [e.stored_task for e in named if task.key in ("", e.task)] or [tasks.get(task.key or id)]
        prompt = hashes(task.prompt)
        return next((old for old in found if old and (not task.prompt or hashes(old.prompt) == prompt)), None)

    def _worded_alike(self, item: ItemRecord) -> TaskRecord | None:
        task = item.task
        if task.context:
            key = self.catalog.task_by_wording.get(hashes(task.prompt, task.context))
        else:
            key = self._only_task.get(hashes(task.prompt))
        if not key:
            return None
        if twins := self._like(item).get(key):
            return twins[0].stored_task
        # A model that answers the same words anew may have been given another document.
        anew = (key, item.model) in self._answered and not task.context
        return None if anew else self.catalog.stored_tasks[key]

    def twins(self, item: ItemRecord, *, same_task: bool = False) -> list[Entry]:
        """Items with its models and texts, under any id: enough to tell one from several.

        Either may lack the context.
        """
        by_task, task = self._like(item), item.task
        if same_task:
            keys = [task.key]
        elif task.context:
            worded = self.catalog.task_by_wording
            keys = [*dict.fromkeys(worded.get(hashes(task.prompt, text), "") for text in (task.context, ""))]
        else:
            keys = [*islice(by_task, 2)]
        return [entry for key in keys for entry in by_task.get(key, [])[:2]]
