from collections.abc import Iterable

from django import template
from django.utils.formats import number_format

from judging.models import Run
from judging.prompts import literal
from judging.wording import money, tally

register = template.Library()
register.filter(literal)
register.filter(money)
register.filter(tally)


@register.filter
def percent(share: float) -> str:
    return f"{number_format(round(100 * share, 1), 1)}%"


@register.filter
def any_busy(runs: Iterable[Run]) -> bool:
    return any(run.busy for run in runs)
