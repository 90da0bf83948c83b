"""What the `report` and `validate` commands share."""

from argparse import ArgumentParser
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _

from agreement.reports import FORMS
from annotation.commands import has_database
from annotation.errors import InputError
from annotation.models import Study


def add_output_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="also write a .html, .json, .xlsx or .md file; may be repeated",
    )
    parser.add_argument("--language", default="en", choices=dict(settings.LANGUAGES))


def form_of(path: Path) -> str:
    """Checked before any work is done, so that no decision is recorded for a file that cannot be written."""
    form = path.suffix.lower().removeprefix(".")
    if form not in FORMS:
        raise InputError(_("%(path)s must end in .html, .json, .xlsx or .md.") % {"path": path})
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(_("%(path)s is not a file in a folder that exists.") % {"path": path})
    return form


def is_stored(name: str) -> bool:
    """A folder's report does not depend on the database, so one that cannot be read holds no study."""
    try:
        return Path(name).name == name and has_database() and Study.objects.filter(slug=name).exists()
    except DatabaseError:
        return False
