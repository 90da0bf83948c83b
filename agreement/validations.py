"""Validation as a record: freeze what a judge is held to, decide once, then approve."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Max, QuerySet
from django.utils.translation import gettext as _

from agreement.keeping import digest, run_soon
from agreement.models import Approval, Outcome, Validation
from agreement.thresholds import threshold_fields
from annotation import audit
from annotation.errors import Conflict, InputError
from annotation.models import Job, Study, User
from annotation.rubric.spec import Thresholds
from judging.judges import definition
from judging.loading import judges_of
from judging.models import Judge


def validations_of(study: Study) -> QuerySet[Validation]:
    """Newest first, without their figures."""
    rows = study.validations.select_related("outcome__approval").order_by("-number")
    return rows.defer("outcome__report", "outcome__settings")


def find_judge(study: Study, label: str) -> Judge:
    """By `name@version`, or by name for the newest version."""
    for judge in reversed(judges_of(study)):
        if label in (judge.name, f"{judge.name}@{judge.version}"):
            return judge
    raise InputError(_("The study has no judge “%(name)s”.") % {"name": label[:200]})


def check_part(study: Study, *, split: str, sample: str = "") -> None:
    if split and not study.tasks.filter(split=split).exists():
        raise InputError(_("The study has no split “%(name)s”.") % {"name": split[:200]})
    if sample and not study.samples.filter(name=sample).exists():
        raise InputError(_("The study has no sample “%(name)s”.") % {"name": sample[:200]})


def draft_validation(
    study: Study,
    *,
    judge: str,
    split: str = "",
    sample: str = "",
    criteria: Sequence[str] = (),
    thresholds: Mapping[str, Any] | None = None,
) -> Validation:
    """Checked, but not saved. By default every criterion is required, with the study's thresholds."""
    found, spec = find_judge(study, judge), study.spec
    check_part(study, split=split, sample=sample)
    required = {spec.criterion(key).key for key in criteria}
    stated = msgspec.structs.asdict(spec.thresholds) | dict(thresholds or {})
    for name, field in threshold_fields(spec.thresholds).items():
        try:
            field.clean(stated[name])
        except ValidationError as error:
            problem = f"{name}. {' '.join(error.messages)}"
            raise InputError(_("A threshold is wrong: %(error)s") % {"error": problem}) from None
    try:
        limits = msgspec.convert(stated, Thresholds, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(_("A threshold is wrong: %(error)s") % {"error": error}) from None
    return Validation(
        study=study,
        judge=found.name,
        version=found.version,
        judge_digest=digest(definition(found)),
        split=split,
        sample=sample,
        criteria=[c.key for c in spec.reported if c.key in required or not required],
        thresholds=msgspec.structs.asdict(limits),
    )


def lock(study: Study) -> None:
    list(Study.objects.filter(pk=study.pk).select_for_update(no_key=True).values_list("pk"))


def name_of(user: User | None) -> str:
    return user.name if user else ""


def waiting_like(draft: Validation) -> list[Validation]:
    """The undecided validations of the same judge on the same items, oldest first."""
    same = {name: getattr(draft, name) for name in ("judge", "version", "judge_digest", "split", "sample")}
    return list(draft.study.validations.filter(outcome=None, **same).order_by("number"))


@transaction.atomic
def freeze(draft: Validation, user: User | None) -> Validation:
    """Save a draft. If the very same one is waiting already, as after a double click, return that."""
    study = draft.study
    lock(study)
    for waiting in waiting_like(draft):
        if (waiting.criteria, waiting.thresholds) == (draft.criteria, draft.thresholds):
            return waiting
    draft.number = (study.validations.aggregate(last=Max("number"))["last"] or 0) + 1
    draft.by = name_of(user)
    draft.save()
    audit.record("froze_validation", study=study, user=user, number=draft.number, judge=draft.label)
    return draft


def freeze_validation(study: Study, *, user: User | None, **choices: Any) -> Validation:
    """Takes the arguments of `draft_validation`. A split may still be sealed, as it should be."""
    return freeze(draft_validation(study, **choices), user)


def check_decidable(validation: Validation) -> None:
    """The refusals that need no statistics."""
    study, sealed = validation.study, validation.study.spec.sealed_splits
    if Outcome.objects.filter(validation=validation.pk).exists():
        raise Conflict(_("This validation is decided already, and a decision never changes."), code="decided")
    if digest(definition(find_judge(study, validation.label))) != validation.judge_digest:
        raise Conflict(
            _("The judge was edited after this validation was frozen. Freeze a new one."), code="edited"
        )
    drawn = {"name": validation.sample, "entries__selected": True, "entries__item__task__split__in": sealed}
    if validation.split in sealed or (
        sealed
        and not validation.split
        and (study.samples.filter(**drawn).exists() or not study.tasks.exclude(split__in=sealed).exists())
    ):
        problem = _("These items include a sealed split. Open it once the judge is final, and then decide.")
        raise Conflict(problem, code="sealed")


def decide(validation: Validation, user: User | None) -> Outcome:
    """Work out the decision and record it. A draft is frozen in the same step, or not at all."""
    from agreement.deciding import work_out

    check_decidable(validation)
    outcome, study = work_out(validation), validation.study
    with transaction.atomic():
        lock(study)
        outcome.validation = validation = validation if validation.pk else freeze(validation, user)
        check_decidable(validation)
        before = split_uses(study, sample=validation.sample)
        outcome.uses, outcome.by = {split: before[split] + 1 for split in outcome.uses}, name_of(user)
        outcome.save()
        details = {"number": validation.number, "judge": validation.label, "decision": outcome.decision}
        audit.record("decided_validation", study=study, user=user, **details)
        if outcome.drift:
            study.touch()
    return outcome


def decide_number(study: Study, user: User | None, *, number: int) -> None:
    decide(study.validations.get(number=number), user)


def request_decision(validation: Validation, user: User | None) -> Job | None:
    """Decide now in a small study; in a large one, return the job that will."""
    check_decidable(validation)
    return run_soon(decide_number, study=validation.study, user=user, number=validation.number)


def split_uses(study: Study, *, sample: str | None = None) -> Counter[str]:
    """How many decisions, on any judge, each split has served.

    Items with no split are counted only for a `sample`. The whole study, "", shares items with every sample.
    """
    rows = Outcome.objects.filter(validation__study=study).values_list("uses", "validation__sample")

    def overlaps(used: str) -> bool:
        return sample is not None and (used == sample or "" in (used, sample))

    return Counter(split for uses, used in rows for split in uses if split or overlaps(used))


def approve(validation: Validation, user: User) -> Approval:
    outcome = Outcome.objects.filter(validation=validation).first()
    if outcome is None:
        raise Conflict(_("There is no decision to approve yet."), code="undecided")
    try:
        with transaction.atomic():
            audit.record("approved_validation", study=validation.study, user=user, number=validation.number)
            return Approval.objects.create(outcome=outcome, by=user.name)
    except IntegrityError:
        raise Conflict(_("This decision is approved already."), code="approved") from None


def as_json(validation: Validation) -> dict[str, Any]:
    """The whole record. What has not happened yet is null."""
    outcome = Outcome.objects.select_related("approval").filter(validation=validation).first()
    steps = {"frozen": validation, "decided": outcome, "approved": getattr(outcome, "approval", None)}
    frozen = ("number", "judge", "version", "sample", "split", "criteria", "thresholds")
    decided = ("decision", "data_hash", "first_repeat", "last_repeat", "uses", "drift")
    return (
        {name: getattr(validation, name) for name in frozen}
        | {f"{name}_by": step and step.by for name, step in steps.items()}
        | {f"{name}_at": step and step.at.isoformat() for name, step in steps.items()}
        | {name: getattr(outcome, name, None) for name in decided}
        | {"report": outcome and msgspec.json.decode(outcome.report)}
    )
