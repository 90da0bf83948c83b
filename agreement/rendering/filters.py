"""What the items behind a figure have in common, in words."""

from collections.abc import Mapping

from django.utils.translation import gettext as _

from agreement.rendering.cases import status_name
from annotation.rubric.kinds import Criterion


def filter_words(criterion: Criterion, cell: Mapping[str, str]) -> list[str]:
    """`cell` holds fields of `report.drill.Cell`."""
    answers = {str(option): criterion.label(option) for option in criterion.options}
    differs, label = {
        "final": (_("differs from the final label"), _("final label: %s")),
        "single": (_("differs from the only rater"), _("the only rater: %s")),
    }.get(cell.get("against", ""), (_("differs from the raters’ majority"), _("majority: %s")))
    if "rater" in cell:
        differs = _("differs from another rater")
    if "other_rater" in cell or "other_judge" in cell:
        differs = _("the two differ")
    only = {
        "paired": _("two or more raters answered"),
        "split": _("the raters differ"),
        "no_majority": _("the raters have no majority"),
        "differs": differs,
        "missed": _("a rater saw a defect, and the judge did not"),
        "unanswered": _("rated, with no usable verdict"),
        "not_final": _("no final label yet"),
        "defect": _("a rater saw a defect"),
        "judged": _("with a usable verdict"),
        "unjudged": _("with no usable verdict"),
    }
    phrases = {
        "judge": _("judge: %s"),
        "other_judge": _("judge: %s"),
        "judge_family": _("judges’ family: %s"),
        "rater": _("rater: %s"),
        "other_rater": _("rater: %s"),
        "model": _("model: %s"),
        "other_model": _("compared with: %s"),
        "model_family": _("models’ family: %s"),
        "vote": _("a rater answered: %s"),
        "status": _("call: %s"),
        "label": label,
        "verdict": _("verdict: %s"),
    }
    values = dict(cell) | {name: answers.get(cell.get(name, ""), "") for name in ("vote", "label", "verdict")}
    values["status"] = status_name(cell.get("status", ""))
    words = [phrase % (values[name] or _("unknown")) for name, phrase in phrases.items() if name in cell]
    return words + ([only[cell["only"]]] if cell.get("only") in only else [])
