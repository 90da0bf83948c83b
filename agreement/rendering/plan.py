"""The planner's forecast, worded."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agreement.planner import Need, Plan
from agreement.rendering.document import Block, Cell, Table, Text
from agreement.rendering.numbers import count, number, show
from annotation.rubric.spec import StudySpec


def basis(need: Need) -> str:
    if need.basis == "assumed" and need.prevalence is None:
        return _("A rule of thumb for this kind of question.")
    return {
        "assumed": _("A rule of thumb, supposing that %(share)s have the defect."),
        "judges": _("A rule of thumb. The judges see the defect in %(share)s."),
        "ratings": _("A rule of thumb. The raters so far see the defect in about %(share)s."),
        "margin": _("From this judge’s own figures so far."),
        "adopted": _("Decided already."),
        "rejected": _("The judge is rejected on this, whatever the other criteria show."),
        "too_close": _("The judge is too close to the threshold for a forecast."),
        "too_alike": _("The items rated so far are too alike to decide on. Have more varied ones rated."),
        "one_rater": _("An item gets one rating, and a decision needs two. Raise that in the settings."),
        "raters_disagree": _("The raters agree too little. More items will not help until the guidelines do."),
        "low_coverage": _("Verdicts are missing. The judge’s card in the report says how to fill them in."),
    }[need.basis] % {"share": show(need.prevalence, "share")}


def forecast(plan: Plan) -> str:
    if plan.more_items is None:
        return _("There is no forecast. The table says why.")
    if not plan.more_items and (plan.unsampled or not all(plan.decided.values())):
        return _("As a rule, this many rated items are enough for a provisional decision.")
    if not plan.more_items:
        return _("No more items seem to be needed.")
    sentence = ngettext(
        "A decision will take about %(n)s more item. Expert hours: about %(hours)s.",
        "A decision will take about %(n)s more items. Expert hours: about %(hours)s.",
        plan.more_items,
    )
    return sentence % {"n": count(plan.more_items), "hours": count(plan.expert_hours or 0)}


def opening(plan: Plan) -> str:
    """A rule of thumb must not be read as the need of the judges that the study has."""
    undecided = [label for label, decided in plan.decided.items() if not decided]
    if plan.more_items and plan.decided and not undecided:
        sentence = _("The report already has a decision on every judge. This forecast is for a new one.")
        return f"{sentence} {forecast(plan)}"
    if plan.rated and undecided:
        sentence = _("Still undecided: %(judges)s. Choose a judge below for its own forecast.")
        return f"{forecast(plan)} {sentence % {'judges': ', '.join(undecided)}}"
    return forecast(plan)


def plan_blocks(plan: Plan, spec: StudySpec) -> list[Block]:
    blocks: list[Block] = [Text(opening(plan), "quiet")]
    if plan.more_items and any(
        need.more_items == plan.more_items and need.basis != "margin" for need in plan.criteria.values()
    ):
        sentence = _(
            "That is for a judge just as good as a rater. A clearly better or worse one may be decided sooner, "
            "so you can begin with a smaller sample and add another if it is needed."
        )
        if plan.judge:
            sentence = _("This judge has too few tasks or defects for a forecast of its own.") + f" {sentence}"
        blocks.append(Text(sentence, "quiet"))
    stuck = [spec.criterion(key).name for key, need in plan.criteria.items() if need.more_items is None]
    if plan.more_items and stuck:
        sentence = _("That does not cover adoption, since there is no forecast for: %(criteria)s.")
        blocks.append(Text(sentence % {"criteria": ", ".join(stuck)}, "warn"))
    if plan.unsampled and plan.sample_size:
        sentence = _(
            "No sample accounts for the items rated so far (%(n)s), so they cannot carry a validation. "
            "Have all the rest rated, or freeze a new sample of about %(size)s."
        )
        blocks.append(Text(sentence % {"n": count(plan.unsampled), "size": count(plan.sample_size)}, "warn"))
    if plan.waiting:
        sentence = _("Sampled items that still wait for ratings: %(n)s. Have them rated before a validation.")
        if plan.more_items:
            sentence = _("Sampled items that still wait for ratings, and count toward this: %(n)s.")
        blocks.append(Text(sentence % {"n": count(plan.waiting)}, "quiet"))
    if (plan.more_items or 0) > plan.available:
        sentence = _("Items left to rate here: %(n)s. That is not enough, so new ones would have to be added.")
        if not plan.available:
            sentence = _("Every item here has its ratings, so new ones would have to be added.")
        if plan.sealed:
            sentence = _(
                "Items outside sealed splits that still lack two ratings: %(n)s. "
                "Sealed splits hold %(sealed)s more, whose ratings count once the split is opened."
            )
        blocks.append(Text(sentence % {"n": count(plan.available), "sealed": count(plan.sealed)}, "warn"))
    rows = [
        [Cell(spec.criterion(key).name), number(need.more_items), Cell(basis(need))]
        for key, need in plan.criteria.items()
    ]
    note = _(
        "Rated so far: %(rated)s. Ratings an item: %(raters)s. Minutes a rating: %(minutes)s (%(source)s). "
        "Items that go to the arbiter: %(disputes)s (%(disputes_source)s). "
        "The forecast is revised as ratings arrive."
    ) % {
        "rated": count(plan.rated),
        "raters": spec.raters_per_item,
        "minutes": count(plan.seconds_per_rating / 60),
        "source": _("measured") if plan.seconds_measured else _("supposed"),
        "disputes": show(plan.dispute_share, "share"),
        "disputes_source": _("measured") if plan.disputes_measured else _("supposed"),
    }
    return [*blocks, Table("", [_("Criterion"), _("More items"), _("Why")], rows, note)]
