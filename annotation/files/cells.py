"""One cell's value as text, a name, a number or a list. A bad cell raises `InputError`."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.files import limits
from annotation.rubric.kinds import NO, YES, spelling

# What R, pandas and people write for "no value". Never applied to texts and names.
PLACEHOLDERS = {"", "na", "n/a", "#n/a", "#н/д", "н/д", "nan", "null", "none", "-", "–", "—"}

TICKS = {"+", "checked", "x", "х", "v", "✓", "✔", "☑", "✅"}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")
_JSON = json.JSONDecoder(strict=False)


class CellError(InputError):
    """Faults of fields' cells, each worded for any header: only the table knows what a field is called."""

    def __init__(self, *faults: tuple[str, Callable[[str], str]]) -> None:
        self.faults = faults
        super().__init__(*(wording(field) for field, wording in faults))


def problems_in(error: InputError, column_of: Mapping[str, str]) -> list[str]:
    """A row's problems, with its columns called as the file calls them."""
    if not isinstance(error, CellError):
        return error.problems
    return [
        wording(column_of.get(field) or column_of.get(f"{field}_a", field)) for field, wording in error.faults
    ]


def storable(value: str) -> str:
    """Replace NUL and lone surrogates, which PostgreSQL refuses. Offsets into the text stay right."""
    if len(value) > limits.FIELD_CHARACTERS:
        raise limits.too_long()
    try:
        if "\0" not in value and (value.isascii() or value.encode()):
            return value
    except UnicodeEncodeError:
        pass
    return _UNSTORABLE.sub("\ufffd", value)


def plain(value: Any, depth: int = 0) -> Any:
    """Reduce a value from JSON, a workbook or a DataFrame to what every database stores as JSON."""
    if isinstance(value, str):
        return storable(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if depth >= limits.NESTING:
        raise limits.too_deep()
    if isinstance(value, Mapping):
        return {storable(str(key)): plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner, depth + 1) for inner in value]
    return plain(value.tolist() if hasattr(value, "tolist") else str(value), depth + 1)


def parse_json(source: str) -> Any:
    """Parse as Python does, so NaN is allowed. Bad syntax raises `ValueError`."""
    try:
        return _JSON.decode(source)
    except RecursionError:
        raise limits.too_deep() from None


def plain_json(source: str) -> Any:
    """`plain(parse_json(source))`, at twice the speed for the usual short row."""
    if len(source) <= limits.FIELD_CHARACTERS and "\\u0000" not in source:
        # msgspec refuses lone surrogates, NaN and infinity, so its scalars need no second look.
        with suppress(msgspec.DecodeError, RecursionError, ValueError):
            if type(row := msgspec.json.decode(source)) is dict:
                return {key: plain(v, 1) if type(v) in (dict, list) else v for key, v in row.items()}
    return plain(parse_json(source))


def nested(value: Any) -> Any:
    """The list or object that a cell spells in JSON, or else the cell as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        try:
            return plain_json(value)
        except ValueError:
            pass
    return value


def blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and (not value or value.isspace()))


def missing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().casefold() in PLACEHOLDERS)


def text(value: Any) -> str:
    """A text exactly as it is. Other values are spelled as in JSON, and 12.0 as 12."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return storable(json.dumps(value, ensure_ascii=False))


def name(value: Any, column: str, *, required: bool = False) -> str:
    """An id, or the name of a model, person or judge, without stray spaces."""
    if value is None and not required:
        return ""
    result = text(value).strip()
    if not result.isascii():
        result = unicodedata.normalize("NFC", result).replace("\xa0", " ")
    if required and not result:
        raise empty(column)
    if len(result) > (limit := limits.NAME_CHARACTERS.get(column, limits.OTHER_NAME_CHARACTERS)):
        raise bad(value, column, _("The most characters allowed is %(limit)s.") % {"limit": limit})
    if (isinstance(value, float) and abs(value) >= 1e15) or ("E+" in result and _ROUNDED.fullmatch(result)):
        raise bad(
            value, column, _("A spreadsheet has rounded it. Format the column as text and fill it again.")
        )
    return result


def number(value: Any, column: str) -> float | None:
    """A number that is not negative: `0.5`, `0,5`, `1 234,5`, `1,234.5`, `$0.02` or `25%`."""
    if missing(value):
        return None
    digits = "".join(unicodedata.normalize("NFKC", str(value)).split()).removeprefix("$")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise bad(value, column, _("The comma could mark thousands or decimals. Use a decimal point."))
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+", digits):
        digits = digits.replace(".", "")
    try:
        result = float(digits.replace(",", ".").removesuffix("%")) / (100 if digits.endswith("%") else 1)
    except ValueError:
        result = math.nan
    if not 0 <= result < math.inf:
        raise bad(value, column, _("Write a number, 0 or more."))
    return result


def ordinal(value: Any, column: str) -> int | None:
    """A whole number that fits the database's smallest integer."""
    result = number(value, column)
    if result is not None and not (result.is_integer() and result < 2**15):
        raise bad(value, column, _("Write a whole number below 32768."))
    return None if result is None else int(result)


def flag(value: Any, column: str, *, default: bool = False) -> bool:
    if missing(value):
        return default
    if (word := value if value in ("yes", "no") else spelling(value)) not in YES + NO:
        raise bad(value, column, _("Write yes or no."))
    return word in YES


def keyword(value: Any, column: str, options: tuple[str, ...]) -> Any:
    """One of `options`, or "" for an empty cell."""
    if value in options:
        return value
    if missing(value):
        return ""
    if (word := spelling(value).replace(" ", "_").replace("-", "_")) not in options:
        raise bad(value, column, _("Use one of: %(options)s.") % {"options": ", ".join(options)})
    return word


def tags(value: Any) -> tuple[str, ...]:
    """A JSON list, or names between commas, semicolons or line breaks."""
    if blank(value):
        return ()
    parts = nested(value)
    if not isinstance(parts, list):
        parts = [part.strip(" '") for part in re.split(r"[,;\n]", text(value).strip("[]"))]
    return tuple(dict.fromkeys(tag for part in parts if (tag := name(part, "tags"))))


def empty(column: str) -> CellError:
    return CellError((column, lambda header: _("%(column)s is empty.") % {"column": header}))


def bad(value: Any, column: str, advice: str) -> CellError:
    message, shown = _("“%(value)s” does not fit the column %(column)s."), text(value)[:80]
    return CellError((column, lambda header: f"{message % {'value': shown, 'column': header}} {advice}"))
