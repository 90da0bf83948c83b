"""A synthetic study with a known truth, for the tests of reports, samples and validations."""

from dataclasses import replace

from annotation.records import JudgeRecord, StudyData
from annotation.rubric.spec import dump_spec
from judging.storing import store_study
from tests.factories import CRITERIA, make_item, make_rating, make_spec, make_verdict

RATERS = ("secret-rater-x", "secret-rater-y", "secret-rater-z")
# Is a response flagged, given its number and whether it has a defect?
JUDGES = {
    "sound": lambda number, defect: defect,
    "lenient": lambda number, defect: False,
    "shaky": lambda number, defect: defect != (number % 11 == 0),
}


def has_defect(number):
    return number % 3 == 0


def answer(flag):
    return {"hallucination": "yes" if flag else "no"}


def numbered(items):
    return [(int(item.id.removeprefix("item-")), item) for item in items]


def verdicts_on(items, name, rule=None, *, version="1", **fields):
    judge, rule = JudgeRecord(name=name, version=version), rule or JUDGES[name]
    return [
        make_verdict(
            item, judge, answer(rule(n, has_defect(n))), explanation=f"secret-explanation-{n}", **fields
        )
        for n, item in numbered(items)
    ]


def ratings_of(items, raters=RATERS):
    """One rater slips on every tenth item."""
    return [
        make_rating(item, rater, answer(has_defect(n) != (n % 30 == 10 * place + 1)), note=f"secret-note-{n}")
        for n, item in numbered(items)
        for place, rater in enumerate(raters)
    ]


def simulated(size=180, *, rated=None, judges=tuple(JUDGES), **settings):
    """Two models answer each task. The first half of the tasks is the `dev` split, and the rest `test`."""
    items = [
        make_item(
            n,
            model=("model-a", "model-b")[n % 2],
            response=f"secret-response-{n}",
            task={
                "key": f"task-{n // 2}",
                "prompt": f"secret-prompt-{n // 2}",
                "split": "dev" if n < size / 2 else "test",
                "tags": ("tax",) if n // 2 % 2 else ("land",),
            },
        )
        for n in range(size)
    ]
    verdicts = [verdict for name in judges for verdict in verdicts_on(items, name)]
    return StudyData(
        make_spec(**{"criteria": CRITERIA[:1]} | settings), items, ratings_of(items[:rated]), verdicts
    )


def stored(data=None, **options):
    from annotation.models import Study

    store_study("study", data or simulated(**options))
    return Study.objects.get()


def add(study, **records):
    """Import more ratings or verdicts, and return the study as it then is."""
    return stored(StudyData(study.spec, **records))


def with_settings(study, **settings):
    type(study).objects.update(settings=dump_spec(study.spec) | settings)
    return type(study).objects.get()


def unanimous(data):
    ratings = [make_rating(item, rater, answer(False)) for item in data.items for rater in RATERS]
    return replace(data, ratings=ratings)
