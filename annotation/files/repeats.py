"""An import that brings what the study has under other ids or names, where each would count twice."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from django.utils.translation import gettext as _

from annotation.errors import InputError, Problems
from annotation.files.catalog import LONGEST_GRADE, Catalog
from annotation.files.headers import normal, words_of
from annotation.files.plan import Plan
from annotation.files.responses import MADE_ID, renumbering
from annotation.files.stored import StoredItems
from annotation.files.writing import PSEUDONYM
from annotation.records import ItemKey, ItemRecord, RatingRecord

# Fewer items or ratings than this may be the same by chance, and so may shorter responses.
FEW_ITEMS, FEW_RATINGS, SHORT_RESPONSE = 3, 10, 40


def check_items(plan: Plan, stored: StoredItems, items: list[ItemRecord]) -> None:
    """A second file that is numbered from 1 again must neither replace the first nor repeat it."""
    catalog, problems = plan.catalog, Problems()
    message = _("The study has another prompt and response under this id.") + " " + renumbering()
    for item in filter(catalog.is_another, items):
        problems.add(item.origin, message)
    problems.check()
    if plan.has_stored:
        _check_grades(catalog, items)
        _check_other_ids(plan, stored, items)
        _check_other_model(plan, items)


def _check_grades(catalog: Catalog, items: list[ItemRecord]) -> None:
    def is_grade(item: ItemRecord) -> bool:
        before, now = catalog.by_id[item.id][item.model].lengths[0], len(item.response)
        return 0 < now <= LONGEST_GRADE and before > max(LONGEST_GRADE, 3 * now)

    changed = [item for item in items if catalog.is_reworded(item)]
    graded = list(filter(is_grade, changed))
    if len(graded) >= FEW_ITEMS and 2 * len(graded) > len(changed):
        raise InputError(
            _(
                "The file would replace stored responses with texts such as “%(text)s”. If these are grades, "
                "name each column for its model and its criterion, as in “%(model)s quality”."
            )
            % {"text": graded[0].response, "model": graded[0].model}
        )


def _check_other_ids(plan: Plan, stored: StoredItems, items: list[ItemRecord]) -> None:
    twins = [
        (item, found[0]) for item in items if item.key not in plan.catalog and (found := stored.twins(item))
    ]
    if len(twins) < len(items):
        twins = [(item, twin) for item, twin in twins if len(item.response) > SHORT_RESPONSE]
    if len(twins) < FEW_ITEMS:
        return
    item, twin = twins[0]
    made = MADE_ID.fullmatch(item.id) or MADE_ID.fullmatch(twin.key[0])
    if made or not any("task_id" in layout.column_of for layout in plan.layouts):
        raise InputError(
            _(
                "The study has %(n)s of these responses under other ids, and each would be rated twice. Read "
                "the id as the first import did, or undo that import. A column that only numbers the rows is "
                "no id. Further generations need both an id and a task_id."
            )
            % {"n": len(twins)}
        )


def _check_other_model(plan: Plan, items: list[ItemRecord]) -> None:
    catalog = plan.catalog
    new = all(len(item.response) > SHORT_RESPONSE and item.key not in catalog for item in items)
    if new and len(items) >= FEW_ITEMS and not plan.spec.has_pairs:
        others = [catalog.with_texts([item.task.prompt, item.response]) for item in items]
        if all(found and found[0].key[1] != item.model for item, found in zip(items, others, strict=True)):
            raise InputError(
                _(
                    "The study has all these responses of %(model)s already, as those of %(other)s. For "
                    "another name, undo the import that brought them."
                )
                % {"model": items[0].model, "other": others[0][0].key[1]}
            )


def check_raters(plan: Plan, ratings: Collection[RatingRecord], members: Collection[str]) -> None:
    """Under a second name, a person would fill two seats and agree with themselves."""
    given = _by_rater(ratings)
    if given and plan.brings_settings and all(name.startswith(PSEUDONYM) for name in given):
        _check_pseudonyms(plan, ratings, given.keys())
        return
    old = {normal(name) for name in (*members, *plan.options.people)}
    new = {name: own for name, own in given.items() if normal(name) not in old and len(own) >= FEW_RATINGS}
    if not new:
        return
    on_item = defaultdict(list)
    for rating in (rating for own in new.values() for rating in own.values()):
        on_item[rating.item].append(rating)
    shared: Counter[tuple[str, str]] = Counter()
    alike = defaultdict(list)
    for stored in plan.stored_ratings:
        for rating in on_item.get(stored.item, ()):
            if rating.purpose == stored.purpose and rating.rater != stored.rater:
                shared[rating.rater, stored.rater] += 1
                if (rating.answers, rating.note) == (stored.answers, stored.note):
                    alike[rating.rater, stored.rater].append(rating)
    for (name, other), same in alike.items():
        if len(same) >= max(FEW_RATINGS, 0.9 * shared[name, other]) and (
            _one_name(name, other) or _too_alike(plan, same, wholly=len(same) == shared[name, other])
        ):
            raise InputError(
                _(
                    "%(n)s ratings by %(name)s are those that the study has by %(other)s, and each would count "
                    "twice. Use one name: change it in the file, or open that person under People. If they are "
                    "two people, import by command, with --people."
                )
                % {"n": len(same), "name": name, "other": other}
            )


def _by_rater(ratings: Iterable[RatingRecord]) -> dict[str, dict[ItemKey, RatingRecord]]:
    found: dict[str, dict[ItemKey, RatingRecord]] = defaultdict(dict)
    for rating in ratings:
        if rating.rater:
            found[rating.rater][rating.item] = rating
    return found


def _one_name(name: str, other: str) -> bool:
    """`Elena` and `Elena week 2`, or «Петров С.» and «Петров Сергей». Not `Rater 1` and `Rater 12`."""
    short, long = sorted((words_of(name), words_of(other)), key=lambda words: len("".join(words)))
    return all(
        word in long or (len(word) == 1 and word.isalpha() and word in {w[0] for w in long - short})
        for word in short
    )


def _too_alike(plan: Plan, same: Collection[RatingRecord], *, wholly: bool) -> bool:
    """Two people may agree on every yes and no. They share no notes, and not every grade."""
    scales = [criterion.key for criterion in plan.spec.criteria if criterion.ordered]
    graded = any(len({rating.answers.get(key) for rating in same}) > 2 for key in scales)
    return len({rating.note for rating in same}) > 3 or (wholly and graded and len(same) >= 3 * FEW_RATINGS)


def _check_pseudonyms(plan: Plan, ratings: Collection[RatingRecord], names: Collection[str]) -> None:
    """An export without names, back in its own study."""
    stored = {_said(rating) for rating in plan.stored_ratings if rating.rater not in names}
    if sum(_said(rating) in stored for rating in ratings) > len(ratings) / 2:
        raise InputError(
            _(
                "These are this study’s own ratings, with numbers in place of names, and each would count "
                "twice. Import them into a new study."
            )
        )


def _said(rating: RatingRecord) -> int:
    return hash((rating.item, frozenset(rating.answers.items()), rating.note, rating.submitted_at))
