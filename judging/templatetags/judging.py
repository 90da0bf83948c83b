from django import template
from django.utils.formats import number_format

from judging.calls import at_work
from judging.prompts import literal
from judging.wording import money, tally

register = template.Library()
register.filter(at_work)
register.filter(literal)
register.filter(money)
register.filter(tally)


@register.filter
def percent(share: float) -> str:
    return f"{number_format(round(100 * share, 1), 1)}%"
