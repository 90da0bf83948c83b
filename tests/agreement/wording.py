"""A study's report, as its reader gets it."""

from agreement.rendering.outline import outline
from agreement.rendering.terminal import summary
from agreement.report.build import build_report
from agreement.selection import Cut
from agreement.tables import tabulate


def worded(data, **cut):
    return outline(build_report(tabulate(data), Cut(**cut)), data.spec, leaderboard=True)


def printed(data, **cut):
    return " ".join(summary(worded(data, **cut)).split())
