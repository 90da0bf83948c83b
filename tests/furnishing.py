"""A synthetic study with a row in every table, for what must hold of all of them."""

from types import SimpleNamespace

from django.apps import apps

from agreement.models import KeptResult
from agreement.validations import approve, decide, freeze_validation
from annotation import invitations
from annotation.arbitration import deal_dispute
from annotation.backups.schema import APPS
from annotation.models import Item, Job, RubricVersion
from annotation.queue import deal
from annotation.records import SampleRecord
from annotation.tokens import issue_token
from tests.desk import rate, settle
from tests.factories import default_answers, make_item, make_member, make_rating, make_study, make_verdict
from tests.judges import make_connection, make_judge, run_judge
from tests.provider import Provider

PROVIDER_KEY = "a-made-up-provider-key"


def our_models():
    return [model for model in apps.get_models(include_auto_created=True) if model._meta.app_label in APPS]


def furnish(slug, marker):
    """Every text of the study holds `marker`."""
    text = f"{marker}: «кавычки», 😀, a \\ and a\ttab\r\n"
    task = {"prompt": text, "context": text * 400, "reference": text}
    items = [make_item(n, response=text, task=task, metadata={"x": text}, cost=0.1 + 0.2) for n in range(6)]
    votes = {"first": "yes", "second": "no", "third": "no"}
    study = make_study(
        items,
        slug=slug,
        title=marker,
        guidelines=text,
        synthetic=True,
        ratings=[
            make_rating(item, name, default_answers(vote), note=text)
            for item in items[:3]
            for name, vote in votes.items()
        ],
        verdicts=[make_verdict(item, explanation=text) for item in items],
        samples=[SampleRecord(sample="all", item=item.key, probability=1) for item in items],
    )
    rater, arbiter, researcher = (make_member(study, f"{slug}-{role}", role) for role in invitations.ROLES)
    rate(rater, note=text)
    settle(deal_dispute(arbiter), note=text)
    issue_token(researcher.user, "script")
    invitations.invite(study, ["rater"], name=marker, by=researcher.user)
    RubricVersion.objects.get_or_create(study=study, number=1, defaults={"settings": study.settings})
    KeptResult.objects.create(study=study, key="old", value=text)
    with Provider() as provider:
        connection = make_connection(provider, name=slug, key=PROVIDER_KEY)
        run = run_judge(judge := make_judge(study, connection))
    validation = freeze_validation(
        study, user=researcher.user, judge=judge.name, thresholds={"min_coverage": 0.5}
    )
    decide(validation, researcher.user)
    approve(validation, researcher.user)
    Job.objects.create(study=study, user=researcher.user, state="failed", problems=[text])
    return SimpleNamespace(
        study=study,
        rater=rater,
        arbiter=arbiter,
        researcher=researcher,
        seats={"rater": deal(rater), "arbiter": deal_dispute(arbiter)},
        item=Item.objects.of(study).first(),
        judge=judge,
        connection=connection,
        run=run,
        call=run.calls.first(),
    )
