"""The largest input that the reader takes. docs/files.md states the same figures."""

from django.utils.translation import gettext as _

from annotation.errors import InputError

MIB = 1 << 20

FILE_BYTES = 2048 * MIB
ZIP_BYTES = 1024 * MIB
ZIP_MEMBERS = 200_000
WORKBOOK_BYTES = 256 * MIB
# A workbook stores a repeated text once, and the parser copies it for each cell.
WORKBOOK_TEXT_BYTES = 1024 * MIB
# The rectangle around a sheet's filled cells, which is allocated whole.
SHEET_CELLS = 10_000_000
SETTINGS_BYTES = 4 * MIB
ROWS = 5_000_000
COLUMNS = 16_384
FIELD_CHARACTERS = 10_000_000
NESTING = 64

# Characters of each name, as the database has room for.
NAME_CHARACTERS = {
    **dict.fromkeys(("id", "task_id", "scenario_group_id"), 300),
    **dict.fromkeys(("split", "version"), 100),
    "status": 20,
}
OTHER_NAME_CHARACTERS = 200


def check_bytes(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            _("%(file)s holds %(size)s MiB, and the limit is %(limit)s MiB. Split it into smaller files.")
            % {"file": name, "size": -(-size // MIB), "limit": limit // MIB}
        )


def check_rows(name: str, count: int) -> None:
    if count > ROWS:
        raise InputError(
            _("%(file)s has more rows than the limit, %(limit)s. Split it into smaller files.")
            % {"file": name, "limit": ROWS}
        )


def check_columns(name: str, count: int) -> None:
    if count > COLUMNS:
        raise InputError(
            _("%(file)s has more columns than the limit, %(limit)s.") % {"file": name, "limit": COLUMNS}
        )


def too_deep() -> InputError:
    return InputError(_("JSON is nested deeper than the limit, %(limit)s.") % {"limit": NESTING})


def too_long() -> InputError:
    return InputError(_("A value has more characters than the limit, %(limit)s.") % {"limit": FIELD_CHARACTERS})
