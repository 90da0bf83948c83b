"""Small synthetic studies and their people."""

from annotation.models import Study, User
from annotation.records import ItemRecord, JudgeRecord, RatingRecord, StudyData, TaskRecord, VerdictRecord
from annotation.rubric.spec import parse_spec
from judging.storing import store_study

PASSWORD = "a long test password"
CRITERIA = [
    {"key": "hallucination", "kind": "binary", "critical": "yes", "question": "Is anything made up?"},
    {"key": "response_quality", "kind": "scale", "values": [1, 2, 3, 4, 5], "question": "How good is it?"},
]


def make_spec(**settings):
    return parse_spec({"title": "A test study", "criteria": CRITERIA} | settings)


def make_item(number, *, model="model-a", task=None, **fields):
    """`task` holds fields of the TaskRecord."""
    fields = {"response": f"Response {number}."} | fields
    return ItemRecord(
        id=f"item-{number}",
        task=TaskRecord(**{"key": f"task-{number}", "prompt": f"Question {number}?"} | (task or {})),
        model=model,
        length=len(fields["response"]),
        length_b=len(fields.get("response_b", "")),
        **fields,
    )


def default_answers(hallucination="no", quality=4):
    return {"hallucination": hallucination, "response_quality": quality}


def make_rating(item, rater, answers=None, **fields):
    return RatingRecord(
        item=item.key, rater=rater, answers=default_answers() if answers is None else answers, **fields
    )


def make_verdict(item, judge="judge-a", answers=None, **fields):
    judge = JudgeRecord(name=judge) if isinstance(judge, str) else judge
    return VerdictRecord(
        item=item.key, judge=judge, answers=default_answers() if answers is None else answers, **fields
    )


def make_study(items=3, *, slug="study", ratings=(), verdicts=(), samples=(), **settings):
    """Store a study. `items` is a count or a list of records, and `settings` are as in study.toml."""
    items = [make_item(number) for number in range(items)] if isinstance(items, int) else items
    store_study(slug, StudyData(make_spec(**settings), items, ratings, verdicts, samples))
    return Study.objects.get(slug=slug)


def make_user(name, **fields):
    user = User(username=name, **fields)
    user.set_password(PASSWORD)
    user.save()
    return user


def make_member(study, name, *roles):
    """A member with an account, and a rater unless `roles` say otherwise. An imported rater is taken over."""
    user = User.objects.filter(username=name).first() or make_user(name)
    fields = {f"is_{role}": True for role in roles or ["rater"]}
    return study.members.update_or_create(name=name, defaults={"user": user, **fields})[0]
