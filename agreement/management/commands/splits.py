from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from agreement.rendering.document import Cell, Table
from agreement.rendering.numbers import number
from agreement.rendering.terminal import printable, table_lines
from annotation import commands, splits
from annotation.commands import stored_study
from annotation.models import Study


class Command(commands.Command):
    help = "Show, make, seal or open a study’s splits. A split named test is sealed as soon as it is made."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study", metavar="STUDY")
        action = parser.add_mutually_exclusive_group()
        action.add_argument(
            "--make", nargs="+", metavar="NAME=SHARE", help="deal out the tasks that have no split, by cluster"
        )
        action.add_argument("--seal", metavar="NAME", help="withhold the split's results")
        action.add_argument("--open", metavar="NAME", help="show the split's results; this is logged")
        parser.add_argument("--seed", type=int, default=0, help="for --make")

    def handle(self, *, study: str, make: list[str] | None, seed: int, **options: Any) -> None:
        found = stored_study(study)
        if make:
            splits.make_splits(found, splits.parse_shares(make), user=None, seed=seed)
        elif options["seal"] is not None:
            splits.seal_split(found, options["seal"], user=None)
        elif options["open"] is not None:
            splits.open_split(found, options["open"], user=None)
        self.stdout.write("\n".join(self.lines(found)))

    def lines(self, study: Study) -> Iterator[str]:
        found = splits.overview(study)
        rows = [
            [Cell(_("Results")), *(Cell(_("Sealed") if s.sealed else _("Shown")) for s in found.splits)],
            [Cell(_("Tasks")), *(number(split.tasks) for split in found.splits)],
            [Cell(_("Clusters")), *(number(split.clusters) for split in found.splits)],
            *([Cell(tag), *(Cell(f"{p}% ({n})") for n, p in cells)] for tag, cells in found.mix().items()),
        ]
        yield from table_lines(Table("", ["", *(split.name or _("No split") for split in found.splits)], rows))
        if found.straddling:
            yield "\n" + _("Clusters with tasks in more than one split: %(n)s.") % {"n": found.straddling}
        for place, event in enumerate(splits.history(study).reverse()):
            who = event.user.name if event.user else _("Command line")
            yield "\n" * (not place) + printable(
                f"{event.at:%Y-%m-%d %H:%M %Z}  {who}: {splits.describe(event)}"
            )
