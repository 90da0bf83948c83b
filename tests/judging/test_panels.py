import pytest

from annotation.errors import InputError
from annotation.models import Item
from annotation.records import JudgeRecord
from judging.panels import agreement_of, save_panel
from judging.picking import Sent, send_picked
from tests.factories import default_answers as said
from tests.factories import make_item, make_study, make_verdict
from tests.judges import make_judge, run_judge, work

pytestmark = pytest.mark.django_db


def panel_of(ballots, rule="majority", sealed=(), **settings):
    """`ballots` has each item's answers by judge: None is a failure."""
    items = [make_item(n, task={"split": "test" if n in sealed else ""}) for n in range(len(ballots))]
    verdicts = [
        make_verdict(item, f"judge-{n}", answers or {}, status="ok" if answers else "refused")
        for item, ballot in zip(items, ballots, strict=True)
        for n, answers in enumerate(ballot)
    ]
    study = make_study(items, verdicts=verdicts, sealed_splits=["test"], **settings)
    return save_panel(study, "panel", [judge.pk for judge in study.judges.all()], rule, user=None)


def verdicts_of(panel):
    return list(panel.verdicts.order_by("item").values_list("status", "answers"))


def test_a_majority_stands_only_where_a_failed_judge_could_not_have_changed_it():
    panel = panel_of(
        [
            [said("yes", 1), said("yes", 2), said("no", 5)],
            [said("no", 4), said("no", 5), None],
            [said("no", 4), said("yes", 5), None],
            [said(), said()],
        ]
    )
    assert verdicts_of(panel) == [("ok", said("yes", 2)), ("ok", {"hallucination": "no"}), ("failed", {})]


def test_a_mean_may_lie_between_two_points():
    panel = panel_of([[said("no", 4), said("no", 5)], [said("no", 2), said("yes", 4)], [said(), None]], "mean")
    assert verdicts_of(panel) == [("ok", said("no", 4.5)), ("ok", {"response_quality": 3}), ("failed", {})]


def test_the_judges_agreement_is_reported_without_the_sealed_split():
    panel = panel_of(
        [[said("no", 4), said("no", 4)], [said("no", 2), said("no", 4)], [said(), said("yes")]], sealed=[2]
    )
    assert [(row["n"], row["exact"], row["apart"]) for row in agreement_of(panel)] == [(2, 1, 0), (2, 0.5, 1)]


def test_a_panel_has_a_family_only_if_its_judges_share_one():
    item = make_item(0)
    judges = [JudgeRecord(name=name) for name in ("gpt-4o", "o3-mini", "claude-3")]
    study = make_study([item], verdicts=[make_verdict(item, judge) for judge in judges])
    first, second, third = study.judges.order_by("pk").values_list("pk", flat=True)
    assert save_panel(study, "kin", [first, second], "mean", user=None).family == "OpenAI"
    assert save_panel(study, "gpt and claude", [first, third], "mean", user=None).family == "unknown"
    with pytest.raises(InputError):
        save_panel(study, "alone", [first], "mean", user=None)


def test_a_panel_catches_up_when_its_judges_runs_end(connection):
    study = make_study(3)
    judges = [make_judge(study, connection, name) for name in "ab"]
    panel = save_panel(study, "panel", [judge.pk for judge in judges], "majority", user=None)
    assert [run_judge(judge).state for judge in judges] == ["done", "done"]
    assert verdicts_of(panel) == [("ok", said())] * 3


BALLOTS = [
    [said("no", 4), said("no", 5)],
    [said("no", 2), said("no", 4)],
    [said(), None],
    [said("yes"), said("yes")],
    [said("no", 1), said("no", 5)],
]


def queue():
    return list(Item.objects.filter(queued=True).order_by("pk").values_list("source_id", "purpose"))


def test_picked_items_go_to_people_as_a_second_look_and_sealed_ones_do_not():
    panel = panel_of(BALLOTS, sealed=[4], rate_all=False)
    assert send_picked(panel, ["apart", "no_verdict"], user=None) == Sent(picked=2, sent=2)
    assert queue() == [("item-1", "second_look"), ("item-2", "second_look")]
    assert send_picked(panel, ["apart", "defect"], user=None) == Sent(picked=2, sent=1)


def test_where_people_rate_everything_picked_items_stay_independent_unless_the_rest_is_dropped():
    panel = panel_of(BALLOTS)
    assert send_picked(panel, ["apart"], user=None) == Sent(picked=2, sent=0)
    assert {purpose for _id, purpose in queue()} == {"independent"}
    assert send_picked(panel, ["apart"], user=None, only=True) == Sent(picked=2, sent=2)
    assert queue() == [("item-1", "second_look"), ("item-4", "second_look")]


def test_a_large_study_is_combined_and_picked_from_in_the_background(monkeypatch):
    monkeypatch.setattr("annotation.jobs.INLINE_ITEMS", 1)
    panel = panel_of(BALLOTS, rate_all=False)
    assert (send_picked(panel, ["defect"], user=None), verdicts_of(panel)) == (None, [])
    work()
    assert (len(verdicts_of(panel)), [id for id, _purpose in queue()]) == (5, ["item-3", "item-4"])
