"""Which calls a judge's run makes."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from random import Random

from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef
from django.utils import translation
from django.utils.translation import gettext as _

from annotation import audit, jobs
from annotation.bulk import chunks, insert, stream
from annotation.errors import Conflict, InputError
from annotation.models import Job, Sample, Study, User
from annotation.models.items import ItemQuerySet
from annotation.seating import ratable
from judging.costs import item_sizes
from judging.judges import is_outdated, latest, save_judge, setup_of
from judging.models import Call, Judge, Run, Verdict
from judging.models.runs import UNSTARTED

MAX_REPEATS = 100
# Items that are measured for the estimate of cost.
MEASURED = 200

# (item, repeat, order)
Showing = tuple[int, int, str]


def scope(run: Run) -> ItemQuerySet:
    """An item that was imported for a report alone has no text, and a verdict on it would be noise."""
    items = ratable(run.study).exclude(length=0, length_b=0, task__prompt="", task__context=None)
    if run.sample:
        items = items.filter(sample_entries__sample=run.sample, sample_entries__selected=True)
    return items.filter(task__split=run.split) if run.split else items


def split_names(study: Study) -> list[str]:
    named = study.tasks.filter(batch__published=True).exclude(split="")
    return sorted(named.values_list("split", flat=True).distinct())


def showings(run: Run) -> list[tuple[int, str]]:
    orders = ("ab", "ba") if run.study.spec.has_pairs else ("",)
    return [(repeat, order) for repeat in range(1, run.repeats + 1) for order in orders]


def measure(run: Run) -> None:
    """Size a judge's run by the items there are now: until it starts, it takes up any that are added."""
    if run.started or run.state not in UNSTARTED or not run.judge:
        return
    items = scope(run)
    had = run.judge.verdicts.filter(item__in=items, repeat__lte=run.repeats)
    run.total = items.count() * len(showings(run)) - had.count()
    measured = items.filter(pk__in=list(items.order_by("position").values_list("pk", flat=True)[:MEASURED]))
    sizes = item_sizes(measured).values()
    run.mean_size = sum(sizes) / max(1, len(sizes))


def check_repeats(repeats: int) -> None:
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(_("Repeats run from 1 to %(n)s.") % {"n": MAX_REPEATS})


def open_run(
    judge: Judge,
    *,
    user: User | None,
    split: str = "",
    sample: str = "",
    repeats: int = 1,
    by_command: bool = False,
) -> Run:
    """Make the trial call of a run that gets the verdicts which the judge lacks.

    If the rubric was reworded since the judge's last version, the run belongs to a new one.
    """
    study = judge.study
    check_repeats(repeats)
    if is_outdated(judge) and judge == latest(study, judge.name):
        judge = save_judge(study, judge.name, user=user)
    setup = setup_of(judge)
    run = Run(
        study=study,
        judge=judge,
        connection_id=setup.connection,
        name=judge.name,
        model=setup.model,
        parameters=setup.all_parameters,
        split=split,
        sample=sample_named(judge, sample),
        repeats=repeats,
        user=user,
        language=translation.get_language() or "en",
        by_command=by_command,
    )
    items, every = scope(run), ratable(study)
    if every.exists() and not every.exclude(length=0, length_b=0).exists():
        raise InputError(_("The study has no response texts, so there is nothing to judge."))
    if not items.exists():
        names = ", ".join(split_names(study)[:30]) if split else ""
        known = [_("The study’s splits: %(names)s.") % {"names": names}] if names else []
        raise InputError(_("There are no items to judge here. Check the split and the sample."), *known)
    measure(run)
    if not run.total:
        raise Conflict(_("This judge already has a verdict on each of these items."), code="nothing_to_do")
    showing = next_trial(run)
    try:
        with transaction.atomic():
            judge.runs.filter(state__in=UNSTARTED).update(state=Run.State.CANCELED)
            run.save()
            add_trial(run, showing)
            audit.record("run_tried", study=study, user=user, name=run.name, run=run.pk)
    except IntegrityError:
        raise Conflict(_("This judge has an unfinished run. Resume or cancel that one first.")) from None
    return run


def sample_named(judge: Judge, name: str) -> Sample | None:
    if not name:
        return None
    if sample := judge.study.samples.filter(name=name).first():
        return sample
    raise InputError(_("The study has no sample “%(name)s”.") % {"name": name[:200]})


def next_trial(run: Run) -> Showing | None:
    """A random item that has not been tried, and if possible one whose verdict may be shown."""
    items = scope(run).exclude(pk__in=run.calls.values("item")) if run.pk else scope(run)
    for choice in (items.unsealed(run.study), items):
        for repeat, order in showings(run):
            had = Verdict.objects.filter(judge=run.judge, item=OuterRef("pk"), repeat=repeat, order=order)
            if pk := choice.filter(~Exists(had)).order_by("position").values_list("pk", flat=True).first():
                return pk, repeat, order
    return None


def add_trial(run: Run, showing: Showing | None) -> None:
    if showing:
        run.calls.create(item_id=showing[0], repeat=showing[1], order=showing[2], trial=True)
    transaction.on_commit(jobs.wake)


def missing(run: Run) -> Iterator[Showing]:
    """Tasks come in random order, so a run that stops early has covered every model alike."""
    had = set(stream(Verdict.objects.filter(judge=run.judge), "item repeat order"))
    had.update(stream(run.calls.all(), "item repeat order"))
    tasks = defaultdict(list)
    for pk, task in stream(scope(run), "pk task"):
        tasks[task].append(pk)
    groups, each = list(tasks.values()), showings(run)
    Random(secrets.randbits(128)).shuffle(groups)
    return (showing for group in groups for pk in group for s in each if (showing := (pk, *s)) not in had)


def plan(run: Run) -> None:
    """Give every call its row, in short transactions. Workers start on the first ones meanwhile."""
    for rows in chunks(missing(run), 2000):
        with transaction.atomic():
            insert(Call, "item repeat order", rows, run=run.pk)
    Run.objects.filter(pk=run.pk).update(planned=True, total=run.calls.count())


def plan_job(job: Job) -> None:
    plan(Run.objects.get(pk=job.arguments["run"]))
