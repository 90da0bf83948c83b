"""What a researcher should do next, from where the study stands."""

from typing import NamedTuple

from django.db.models import Count, Q
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation import invitations
from annotation.models import Study
from judging.loading import judges_of
from workbench import uploads
from workbench.progress import StudyProgress


class Step(NamedTuple):
    text: str
    # Label and URL of each way to do it.
    links: list[tuple[str, str]]


def next_steps(study: Study, progress: StudyProgress | None = None) -> list[Step]:
    def to(label: str, name: str, *arguments: str) -> tuple[str, str]:
        return label, reverse(name, args=[study.slug, *arguments])

    steps = [
        Step(
            _("Not imported yet: %(files)s.") % {"files": ", ".join(job.arguments["files"])},
            [to(_("Go on with the import"), "import", job.token)],
        )
        for job in uploads.waiting(study)
    ]
    if not study.item_count:
        ways = [to(_("Upload responses"), "imports"), to(_("Generate responses"), "generate")]
        return steps or [
            Step(_("The study has no responses yet."), ways),
            Step(_("Check the questions that raters will answer."), [to(_("Edit the rubric"), "rubric")]),
        ]
    if study.state != Study.State.OPEN:
        ways = [to(_("Export"), "exports"), to(_("Reopen it in the settings"), "study-settings")]
        return [*steps, Step(_("The study is closed, so nobody can rate or rule."), ways)]
    to_rate = progress.left if progress else study.spec.rate_all
    if to_rate and not (progress and progress.rated):
        ways = [to(_("See an item as a rater will"), "preview"), to(_("Check the masking"), "blinding")]
        steps.append(Step(_("Make sure that nothing gives a model away."), ways))
    for shortage in shortages(study, rating=bool(to_rate), disputes=progress.disputed if progress else 0):
        steps.append(Step(shortage, [to(_("Invite people"), "people")]))
    if progress and not progress.queued and not study.spec.rate_all:
        steps.append(
            Step(_("People rate only sampled items in this study."), [to(_("Draw a sample"), "samples")])
        )
    if not judges_of(study).exists():
        ways = [to(_("Run a judge"), "judges"), to(_("Upload verdicts"), "imports")]
        steps.append(Step(_("Add a judge to compare with the raters."), ways))
    elif progress and progress.rated and not progress.left and not study.validations.exists():
        ways = [to(_("Read the report"), "report"), to(_("Record a validation"), "validations")]
        steps.append(Step(_("All the ratings are in."), ways))
    return steps


def team(study: Study) -> dict[str, int]:
    """How many raters and arbiters have joined, and how many more are invited."""
    people = study.members.filter(active=True, user__is_active=True)
    counts = people.aggregate(
        rater=Count("pk", filter=Q(is_rater=True)), arbiter=Count("pk", filter=Q(is_arbiter=True))
    )
    invited = list(invitations.pending(study).values_list("roles", flat=True))
    return counts | {f"invited_{role}": sum(role in roles for roles in invited) for role in counts}


def shortages(study: Study, *, rating: bool, disputes: int) -> list[str]:
    people, needed, found = team(study), study.spec.raters_per_item, []
    if rating and people["rater"] < needed:
        message = ngettext(
            "Each item needs %(needed)s rater. Joined: %(rater)s. Links not yet used: %(invited_rater)s.",
            "Each item needs %(needed)s raters. Joined: %(rater)s. Links not yet used: %(invited_rater)s.",
            needed,
        )
        found.append(message % (people | {"needed": needed}))
    if disputes and not people["arbiter"]:
        found.append(_("Disputes are waiting, and no arbiter has joined."))
    return found
