"""What a researcher should do next, from where the study stands."""

from collections.abc import Iterator
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from annotation.members import invited_roles, shortage
from annotation.models import Study
from judging.loading import judges_of
from judging.models import Run
from workbench import uploads
from workbench.progress import StudyProgress


class Way(NamedTuple):
    """A button that leads to the study's page of this name, and of this token if it takes one."""

    label: str
    page: str
    token: str = ""


class Step(NamedTuple):
    text: str
    ways: list[Way]


def next_steps(study: Study, progress: StudyProgress | None) -> list[Step]:
    steps = [
        Step(
            _("Not imported yet: %(files)s.") % {"files": ", ".join(job.arguments["files"])},
            [Way(_("Go on with the import"), "import", job.token)],
        )
        for job in uploads.waiting(study)
    ]
    steps += [
        Step(
            _("The run of %(name)s waits for you to start or resume it.") % {"name": run.name},
            [Way(_("Open the run"), "run", str(run.pk))],
        )
        for run in study.runs.filter(state__in=(Run.State.READY, Run.State.PAUSED)).order_by("pk")
    ]
    if not study.item_count:
        ways = [Way(_("Upload responses"), "imports"), Way(_("Generate responses"), "generate")]
        return steps or [
            Step(_("The study has no responses yet."), ways),
            Step(_("Check the questions that raters will answer."), [Way(_("Edit the rubric"), "rubric")]),
        ]
    if study.state != Study.State.OPEN:
        ways = [Way(_("Export"), "exports"), Way(_("Reopen it in the settings"), "study-settings")]
        return [*steps, Step(_("The study is closed, so nobody can rate or rule."), ways)]
    return [*steps, *rating_steps(study, progress), *judging_steps(study, progress)]


def rating_steps(study: Study, progress: StudyProgress | None) -> Iterator[Step]:
    lacking, invited = shortage(study), invited_roles(study)
    awaits_sample = progress and not progress.queued and not judges_of(study).exists()
    if (lacking["rater"] or awaits_sample) and not (progress and progress.rated):
        ways = [Way(_("See an item as a rater will"), "preview"), Way(_("Check the masking"), "blinding")]
        yield Step(_("Make sure that nothing gives a model away."), ways)
        if study.spec.rate_all and not study.samples.exists():
            text = _("People will rate every item. To have them rate only a part, draw a sample first.")
            yield Step(text, [Way(_("Draw a sample"), "samples")])
    messages = {
        "rater": ngettext(
            "%(n)s more rater must join for every item to be rated in full.",
            "%(n)s more raters must join for every item to be rated in full.",
            lacking["rater"],
        )
        % {"n": lacking["rater"]},
        "arbiter": _("An arbiter must join to settle disputes. Nobody arbitrates an item that they rated."),
    }
    if said := [messages[role] for role in messages if lacking[role]]:
        if unused := sum(invited[role] for role in messages if lacking[role]):
            said.append(_("Links not yet used: %(n)s.") % {"n": unused})
        yield Step(" ".join(said), [Way(_("Invite people"), "people")])
    if progress and progress.left and not lacking["rater"]:
        text = _("Ratings that are still to come: %(n)s. If the raters have stopped, let them know.")
        yield Step(text % {"n": progress.left}, [Way(_("People"), "people")])
    if progress and progress.disputed and not progress.left and not lacking["arbiter"]:
        text = _("Disputes that wait for an arbiter: %(n)s. Let them know.") % {"n": progress.disputed}
        yield Step(text, [Way(_("People"), "people")])


def judging_steps(study: Study, progress: StudyProgress | None) -> Iterator[Step]:
    if not (judged := judges_of(study).exists()):
        yield Step(
            _("The study has no judge yet."),
            [Way(_("Run a judge"), "judges"), Way(_("Upload verdicts"), "imports")],
        )
    if progress and not progress.queued:
        ways = [Way(_("Leaderboard"), "leaderboard")] if judged else []
        text = _("Nobody is asked to rate. To check a judge against people, draw a sample for them.")
        yield Step(text, [*ways, Way(_("Draw a sample"), "samples")])
    elif judged:
        yield from validating_steps(study, progress)


def validating_steps(study: Study, progress: StudyProgress | None) -> Iterator[Step]:
    validations = study.validations.order_by("number")
    if frozen := validations.filter(outcome=None).last():
        text = _("Validation %(number)s is frozen. Decide it when the raters and the judge are done.")
        yield Step(text % {"number": frozen.number}, [Way(_("Validations"), "validations")])
    elif recorded := validations.last():
        text = _("Validation %(number)s, of %(judge)s, is on record.")
        ways = [Way(_("Read the record"), "validation", str(recorded.number)), Way(_("Export"), "exports")]
        yield Step(text % {"number": recorded.number, "judge": recorded.judge}, ways)
    elif progress and not progress.left:
        ways = [Way(_("Read the report"), "report"), Way(_("Record a validation"), "validations")]
        yield Step(_("All the ratings are in."), ways)
