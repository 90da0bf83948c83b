"""Studies on one criterion, `q`, written as grids: a row per item, and None for no answer."""

from agreement.report.build import build_report
from agreement.tables import tabulate
from annotation.records import JudgeRecord, StudyData
from tests.factories import make_item, make_rating, make_spec, make_verdict

BINARY = {"kind": "binary", "critical": "yes"}
SCALE = {"kind": "scale", "values": [1, 2, 3, 4, 5]}
CHOICE = {"kind": "choice", "values": ["x", "y", "z"]}
PREFERENCE = {"kind": "preference"}
CHECKLIST = {"kind": "checklist", "checks": [{"id": "a", "text": "A"}, {"id": "b", "text": "B"}]}


def answers(value):
    return {f"q.{k}": v for k, v in value.items()} if isinstance(value, dict) else {"q": value}


def grid(votes, judges=None, *, criterion=BINARY, clusters=None, models=None, items=None, **settings):
    """`judges` maps a name, or a JudgeRecord, to a verdict per item. A cluster is one task."""
    pair = {"model_b": "model-z"} if criterion is PREFERENCE else {}
    items = items or [
        make_item(
            f"{n:04}",
            model=models[n] if models else "model-a",
            task={"key": f"task-{clusters[n] if clusters else n}"},
            **pair,
        )
        for n in range(len(votes))
    ]
    ratings = [
        make_rating(item, f"rater-{r}", answers(vote))
        for item, row in zip(items, votes, strict=True)
        for r, vote in enumerate(row)
        if vote is not None
    ]
    verdicts = [
        make_verdict(item, judge, answers(verdict))
        for judge, column in (judges or {}).items()
        for item, verdict in zip(items, column, strict=True)
        if verdict is not None
    ]
    return StudyData(make_spec(criteria=[{"key": "q", **criterion}], **settings), items, ratings, verdicts, [])


def judge(name, family="", **fields):
    return JudgeRecord(name=name, family=family, **fields)


def report_of(data, *args, **options):
    return build_report(tabulate(data), *args, **options)


def section(data, *args, **options):
    return report_of(data, *args, **options).criteria["q"]
