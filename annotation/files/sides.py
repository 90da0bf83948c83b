"""A pair that some raters saw the other way round, turned to face as it is stored, or as in its first row.

Left apart, the two orders would be two items, and raters who saw different ones would never be compared.
"""

from contextlib import suppress
from dataclasses import replace

from annotation.errors import InputError
from annotation.files import cells
from annotation.files.catalog import Catalog
from annotation.files.columns import Layout
from annotation.files.tables import Row
from annotation.rubric.kinds import Preference, spelling


class Turner:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.seen: set[tuple[str, ...]] = set()
        self.turned = 0

    def face_alike(self, layout: Layout, *, gives_items: bool) -> Layout:
        column_of = layout.column_of
        # Marks point into one of the two responses, and only an export has them.
        if not (layout.answered and {"model_b", "response_b"} & column_of.keys()) or "marks" in column_of:
            return layout
        sides = {
            one: column_of[f"{field}_b"]
            for field in ("model", "response", "family")
            if f"{field}_b" in column_of and (one := column_of.get(f"{field}_a") or column_of.get(field))
        }
        task = [column_of[field] for field in ("id", "task_id", "prompt", "context") if field in column_of]
        crossed = [
            self._crosses_stored(row, column_of, sides)
            or (gives_items and self._crosses_seen(row, task, sides))
            for _number, row in layout.table.rows
        ]
        if not any(crossed):
            return layout
        self.turned += sum(crossed)
        orders = {whose: fields.get("order", f"order@{whose}") for whose, fields in layout.sources.items()}
        rows = [
            (number, _facing(layout, row, sides if turn else {}, orders))
            for (number, row), turn in zip(layout.table.rows, crossed, strict=True)
        ]
        added = {column: column.removesuffix("@") for column in orders.values() if column not in layout.targets}
        return replace(layout, table=replace(layout.table, rows=rows), targets=layout.targets | added)

    def _crosses_stored(self, row: Row, column_of: dict[str, str], sides: dict[str, str]) -> bool:
        def text(column: str | None) -> str:
            return cells.text(row.get(column or "")).strip()

        both = {other: [text(one), text(other)] for one, other in sides.items()}
        models, responses = (both.get(column_of.get(field, ""), []) for field in ("model_b", "response_b"))
        id, prompt = text(column_of.get("id")), text(column_of.get("prompt"))
        return self.catalog.is_crossed(id, prompt, models if all(models) else [], responses)

    def _crosses_seen(self, row: Row, task: list[str], sides: dict[str, str]) -> bool:
        straight, crossed = (
            tuple([cells.text(row.get(column)).strip() for column in (*task, *first, *second)])
            for first, second in ((sides, sides.values()), (sides.values(), sides))
        )
        if straight not in self.seen and crossed in self.seen:
            return True
        self.seen.add(straight)
        return False


def _facing(layout: Layout, row: Row, swap: dict[str, str], orders: dict[str, str]) -> Row:
    """Answers change sides with the columns in `swap`. Each source that answered gets the order that it saw."""
    new = row | {one: row.get(other) for pair in swap.items() for one, other in (pair, pair[::-1])}
    for whose, fields in layout.sources.items():
        for criterion in (c for c in layout.spec.criteria if isinstance(c, Preference) and c.key in fields):
            # What is no answer stays, for the reader to name.
            with suppress(InputError):
                answer = criterion.parse(row.get(column := fields[criterion.key]))
                order = spelling(row.get(orders[whose]) or "ab")
                new[column], new[orders[whose]] = (
                    (criterion.mirrored(answer), order[::-1]) if swap else (answer, order)
                )
    return new
