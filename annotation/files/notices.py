"""What an import assumed or left out, for the person who ran it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from annotation.families import family_of
from annotation.files import cells, columns
from annotation.files.columns import listed
from annotation.files.guessing.labels import could_answer
from annotation.files.labels import LabelReader
from annotation.files.plan import Plan
from annotation.files.responses import ResponseReader, has_text
from annotation.records import ItemRecord, Origin


def about_tables(plan: Plan, *, lent: bool) -> Iterator[str]:
    for table in plan.skipped:
        yield _("%(file)s was not read: it has no study table.") % {"file": table.name}
    for layout in plan.item_layouts():
        name = {"file": layout.table.name}
        if not layout.has_responses:
            yield _("%(file)s has no response texts, so people cannot rate its items.") % name
        elif not ({"prompt", "messages"} & layout.column_of.keys() or plan.of_kind("tasks") or lent):
            yield _("%(file)s has no prompt column, so raters will not see what was asked.") % name
    for layout in plan.layouts:
        if not layout.table.rows:
            yield _("%(file)s has no rows.") % {"file": layout.table.name}
        if stacked := layout.table.stacked_rows:
            yield _(
                "%(file)s has a row for each criterion, and was read with a column for each. Rows in the file: "
                "%(stacked)s. After gathering: %(n)s."
            ) % {"file": layout.table.name, "stacked": stacked, "n": len(layout.table.rows)}
        if layout.table.encoding in ("cp1251", "cp1252") and not plan.options.encoding:
            yield _("%(file)s was read as %(name)s. If its letters look wrong, state the encoding.") % {
                "file": layout.table.name,
                "name": layout.table.encoding,
            }
        if layout.answered and (idle := [column for column in layout.unused if layout.is_idle(column)]):
            yield _(
                "%(file)s: no single rater or judge has these columns, so no rating gets them: %(columns)s."
            ) % {
                "file": layout.table.name,
                "columns": listed(idle),
            }
        if strays := [
            c for c in layout.unused if any(could_answer(layout.table, c, k) for k in plan.spec.criteria)
        ]:
            yield _("%(file)s: these columns look like answers, but are not read as any: %(columns)s.") % {
                "file": layout.table.name,
                "columns": listed(strays),
            }
    yield from about_columns(plan)
    stems = [plan.default_model(layout) for layout in plan.item_layouts() if plan.needs_model(layout)]
    if stems and not plan.options.model:
        yield _(
            "The names of the files or sheets were taken for models: %(names)s. If one model wrote them "
            "all, state it."
        ) % {"names": listed(stems)}


def about_gathering(plan: Plan, gathered: Iterable[columns.Layout], *, turned: int) -> Iterator[str]:
    if turned:
        yield _("Rows that repeat a pair with its sides swapped, and were turned back: %(n)s.") % {"n": turned}
    for before, after in zip(plan.layouts, gathered, strict=True):
        if len(after.table.rows) < len(before.table.rows):
            yield _(
                "%(file)s has a row for each check, and these were gathered into checklists. Rows in the file: "
                "%(stacked)s. After gathering: %(n)s."
            ) % {"file": before.table.name, "stacked": len(before.table.rows), "n": len(after.table.rows)}


def about_columns(plan: Plan) -> Iterator[str]:
    """How the columns were read, for someone who does not see them."""
    for layout in plan.all_layouts:
        names = {"file": layout.table.name, "columns": listed(layout.unused)}
        if layout.unused and plan.gives_texts(layout):
            yield _("%(file)s: kept as hidden metadata: %(columns)s.") % names
        elif layout.unused:
            yield _("%(file)s: columns that were not read: %(columns)s.") % names
        if wide := [f"{c} → {columns.in_words(t, plan.spec)}" for c, t in layout.targets.items() if "@" in t]:
            yield f"{layout.table.name}: {listed(wide, 200)}."


def about_rows(
    plan: Plan, items: list[ItemRecord], responses: ResponseReader, labels: LabelReader
) -> Iterator[str]:
    texts = [item for item in items if has_text(item) and not item.failure]
    prompts = {(i.id, i.task.prompt.strip()) for i in texts if i.task.prompt and i.task.key == i.id}
    reworded = sum(count > 1 for count in Counter(id for id, _prompt in prompts).values())
    counted = (
        (
            responses.repeated,
            _(
                "Rows that repeat an earlier row’s model, prompt and response, and will each be rated as one "
                "more item: %(n)s. If they differ by rater or by check, point out that column."
            ),
        ),
        (reworded, _("Ids under which the models have different prompts, each taken for one task: %(n)s.")),
        (responses.continued, _("Rows with no prompt that took the task of the row above: %(n)s.")),
        (
            responses.borrowed,
            _("Items that took what the file leaves out of their task from the study: %(n)s."),
        ),
        (labels.unanswered, _("Ratings with no answer were left out: %(n)s.")),
        (labels.partial, _("Ratings that lack some answers (an empty cell or a dash is missing): %(n)s.")),
    )
    yield from (message % {"n": n} for n, message in counted if n)
    yield from _about_cells(plan, texts, responses)
    if not plan.answers.checklists and any(item.task.checks for item in items):
        yield _("Tasks have checklists, but nobody will answer them: the rubric has no checklist.")
    votes = Counter(rating.item for rating in labels.ratings.values() if rating.purpose == "independent")
    ruled = {rating.item for rating in labels.ratings.values() if rating.purpose == "ruling"}
    twice = sum(votes[item.key] == 2 and item.key not in ruled for item in items)
    if plan.spec.raters_per_item > 2 and twice >= 10 and 2 * twice > len(votes):
        yield _(
            "Most items have two ratings, and get a final label only with %(n)s. If no more are coming, set "
            "the raters per item to 2 in the study’s settings."
        ) % {"n": plan.spec.raters_per_item}
    raters = dict.fromkeys(rating.rater for rating in labels.ratings.values())
    if machines := [name for name in raters if family_of(name) not in ("", "Human")]:
        yield _("These raters are named like models, and count as people: %(names)s.") % {
            "names": listed(machines)
        }
    if merged := plan.catalog.merged + labels.names.merged:
        yield _("Taken for one name: %(names)s.") % {"names": listed(merged)}


def _about_cells(plan: Plan, texts: list[ItemRecord], responses: ResponseReader) -> Iterator[str]:
    """What a person will want to look up in the file."""

    def tasks(items: Iterable[ItemRecord]) -> list[Origin]:
        """The first row of each."""
        return [*{item.task.key: item.origin for item in reversed(list(items))}.values()]

    unprompted = [item.origin for item in texts if not item.task.prompt]
    located = (
        (unprompted * (len(unprompted) < len(texts)), _("Items with no prompt: %(n)s.")),
        (
            [i.origin for i in texts if not i.response or (i.model_b and not i.response_b)],
            _("Items with an empty response, which will be rated as it is: %(n)s."),
        ),
        (
            [
                i.origin
                for i in texts
                if any(0 < len(r) < 9 and cells.missing(r) for r in (i.response, i.response_b))
            ],
            _("Items whose response is only a dash, n/a or the like, and will be rated as it is: %(n)s."),
        ),
        (responses.blank, _("Empty cells in models’ columns, which make no item: %(n)s.")),
        (
            tasks(item for item in texts if plan.answers.wants_checks and not item.task.checks),
            _("Tasks with no checklist, which get only the other questions: %(n)s."),
        ),
        (
            tasks(i for i in texts if len(i.task.checks) == 1 and ";" in i.task.checks[0].text),
            _(
                "Checklists read as one check, since semicolons alone do not split them: %(n)s. Number the "
                "checks, or put each on its own line."
            ),
        ),
    )
    for origins, message in located:
        if known := [origin for origin in origins if origin]:
            file, row = min(known)
            yield f"{message % {'n': len(origins)}} " + _("See %(file)s, row %(row)s.") % {
                "file": file,
                "row": row,
            }
