"""Running the field-match judge on a stored study."""

from typing import Any

import msgspec
from django.db import transaction

from annotation import audit
from annotation.bulk import chunks, stream
from annotation.loading import Shelf
from annotation.models import Item, Job, Study, User
from judging.field_match import NAME, Rules, checklist_of, matches, validator_of, verdict_on
from judging.models import Judge, Verdict


def latest_judge(study: Study) -> Judge | None:
    return study.judges.filter(kind=Judge.Kind.FIELD_MATCH).order_by("pk").last()


def saved_rules(study: Study) -> Rules:
    judge = latest_judge(study)
    return msgspec.convert(judge.settings, Rules) if judge else Rules()


def check_rules(study: Study, rules: Rules) -> None:
    checklist_of(study.spec)
    validator_of(rules.schema or "{}")


@transaction.atomic
def judge_for(study: Study, rules: Rules) -> Judge:
    """A judge never changes once it has been used, so other rules make a new version."""
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    if (judge := latest_judge(study)) and saved_rules(study) == rules:
        return judge
    taken = set(study.judges.filter(name=NAME).values_list("version", flat=True))
    version = next(str(number) for number in range(1, len(taken) + 2) if str(number) not in taken)
    settings = msgspec.to_builtins(rules)
    return study.judges.create(name=NAME, version=version, kind=Judge.Kind.FIELD_MATCH, settings=settings)


def run_field_match(study: Study, rules: Rules, *, user: User | None) -> int:
    """Give a verdict on every response that has none yet, and say how many. A faulty task stops it all."""
    check_rules(study, rules)
    judge = latest_judge(study)
    done = set(stream(judge.verdicts.all(), "item")) if judge and saved_rules(study) == rules else set()
    ids = {row[:2]: row[2] for row in stream(Item.objects.of(study).filter(failure=""), "source_id model pk")}
    waiting = (
        item for item in Shelf(study, texts=True).items() if item.key in ids and (ids[item.key],) not in done
    )
    record = Judge(name=NAME).record
    verdicts = [verdict_on(item, found, study.spec, record) for item, found in matches(waiting, rules)]
    if not verdicts:
        return 0
    judge = judge_for(study, rules)
    for chunk in chunks(verdicts, 1000):
        with transaction.atomic():
            rows = [
                Verdict(judge=judge, item_id=ids[v.item], answers=v.answers, explanation=v.explanation)
                for v in chunk
            ]
            Verdict.objects.bulk_create(rows, ignore_conflicts=True)
            study.touch()
    audit.record("fields_matched", study=study, user=user, version=judge.version, verdicts=len(verdicts))
    study.refresh_from_db(fields=["data_version"])
    return len(verdicts)


def field_match_job(job: Job) -> dict[str, Any]:
    rules = msgspec.convert(job.arguments["rules"], Rules)
    return {"verdicts": run_field_match(Study.objects.get(jobs=job), rules, user=job.user)}
