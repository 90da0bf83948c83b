"""Importing files into a study: what the command, the pages and the API share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import msgspec
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.files.options import ReadOptions
from annotation.files.plan import Plan
from annotation.files.preview import Preview, preview_files
from annotation.files.reading import NO_OPTIONS, read_plan
from annotation.files.sources import Notify, Source, open_sources
from annotation.members import former_names
from annotation.models import Event, Study, User
from annotation.records import StudyData
from annotation.rubric.spec import StudySpec
from judging.loading import judges_of, load_study
from judging.storing import Stored, store_study
from judging.storing.plan import make_plan
from judging.storing.store import check_slug
from judging.storing.undoing import undo_import


@dataclass
class Imported:
    """`dataclasses.asdict` makes it JSON."""

    stored: Stored
    # What happened, in a sentence.
    summary: str
    # What was assumed or left out.
    notices: list[str]


def import_files(
    slug: str,
    source: Source | Sequence[Source],
    options: ReadOptions = NO_OPTIONS,
    *,
    spec: StudySpec | None = None,
    user: User | None = None,
    dry_run: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Imported:
    """Create the study or add to it, all or nothing. `spec` takes the place of the files' `study.toml`."""
    notices: list[str] = []
    data = _read(slug, source, options, spec, notices.append)
    stored = store_study(
        slug, data, user=user, dry_run=dry_run, progress=progress, undoable=True, correct=options.correct
    )
    if stored.settings_kept:
        notices.append(_("The study keeps its own settings. Change them on its settings page."))
    if stored.details_kept:
        notices.append(
            _("Stored items that keep their own family, scenario, split or tags: %(n)s.")
            % {"n": stored.details_kept}
        )
    return Imported(stored, summary_of(stored, dry_run=dry_run), notices)


def preview_import(slug: str, source: Source | Sequence[Source], options: ReadOptions = NO_OPTIONS) -> Preview:
    """How `import_files` would read these files, for a person to confirm."""
    study = _study(slug)
    known, people = _stored(study, texts=True)
    check = partial(make_plan, study, correct=options.correct) if study and study.item_count else None
    return preview_files(source, options, known=known, people=people, empty=check is None, check=check)


def _read(
    slug: str, source: Source | Sequence[Source], options: ReadOptions, spec: StudySpec | None, notify: Notify
) -> StudyData:
    contents = open_sources(source, options.encoding, notify)
    known, people = _stored(_study(slug), texts=contents.may_hold_texts(options))
    return read_plan(Plan(contents, options, spec=spec, known=known), people=people, notify=notify)


def _study(slug: str) -> Study | None:
    check_slug(slug)
    return Study.objects.filter(slug=slug, ready=True).first()


def _stored(study: Study | None, *, texts: bool) -> tuple[StudyData | None, dict[str, str]]:
    """The records of a study that exists, and its members and judges by their present and former names."""
    if study is None:
        return None, {}
    names = [name for rows in (study.members, judges_of(study)) for name in rows.values_list("name", flat=True)]
    # Ratings are read only to find a rater's second name, and that takes their notes.
    data = replace(load_study(study, texts=texts), ratings=load_study(study, texts=True).ratings)
    return data, {name: name for name in names} | {
        old: name for old, name in former_names(study).items() if old not in names
    }


def summary_of(stored: Stored, *, dry_run: bool) -> str:
    if not stored.changed:
        if stored.details_kept:
            return _("Nothing was added. To change stored items’ details, undo the import that brought them.")
        return _("Nothing was added: the study already has all of this.")
    added = contents_of(stored)
    if dry_run:
        sentence = _("Dry run, nothing was changed. %(study)s would get: %(added)s.")
    elif stored.created:
        sentence = _("Created %(study)s: %(added)s.")
    else:
        sentence = _("Added: %(added)s.")
    repeated = " " + _("Already there: %(n)s.") % {"n": stored.repeated} if stored.repeated else ""
    return sentence % {"study": stored.slug, "added": added} + repeated


def added_by(event: Event) -> str:
    return contents_of(msgspec.convert(event.details, Stored))


def undo(study: Study, event: Event | None, user: User | None) -> str:
    """Undo the study's last import, and say what went."""
    undo_import(study, event, user=user)
    return _("The import was undone. Removed: %(added)s.") % {"added": event and added_by(event)}


def contents_of(stored: Stored) -> str:
    counts = (
        (stored.items, ngettext("%(n)s item", "%(n)s items", stored.items)),
        (
            stored.replaced,
            ngettext("the new text of %(n)s item", "the new texts of %(n)s items", stored.replaced),
        ),
        (stored.ratings, ngettext("%(n)s rating", "%(n)s ratings", stored.ratings)),
        (stored.rulings, ngettext("%(n)s ruling", "%(n)s rulings", stored.rulings)),
        (
            stored.completed,
            ngettext(
                "the missing answers or note of %(n)s label",
                "the missing answers or notes of %(n)s labels",
                stored.completed,
            ),
        ),
        (stored.corrected, ngettext("%(n)s correction", "%(n)s corrections", stored.corrected)),
        (stored.verdicts, ngettext("%(n)s verdict", "%(n)s verdicts", stored.verdicts)),
        (stored.samples, ngettext("%(n)s sample", "%(n)s samples", stored.samples)),
    )
    return ", ".join(phrase % {"n": n} for n, phrase in counts if n) or counts[0][1] % {"n": 0}
