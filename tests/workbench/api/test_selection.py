import pytest

from agreement import keeping
from annotation import splits
from annotation.jobs import run_waiting
from tests.factories import make_item, make_rating, make_study, make_verdict

STUDY = "/api/studies/study/"


def test_a_script_makes_splits_and_opens_the_sealed_one_to_finish_a_validation(api):
    items = [make_item(n) for n in range(10)]
    ratings = [make_rating(item, rater) for item in items for rater in "abc"]
    study = make_study(items, ratings=ratings, verdicts=[make_verdict(item) for item in items])
    made = api.send(STUDY + "splits/", {"shares": {"dev": 40, "test": 60}}).json()
    assert made == {"sealed_splits": ["test"], "tasks": 10}
    shown = api.get(STUDY + "splits/").json()["splits"]
    assert [(s["name"], s["tasks"], s["sealed"]) for s in shown] == [("dev", 4, False), ("test", 6, True)]

    api.send(STUDY + "validations/", {"judge": "judge-a", "split": "test"})
    assert api.send(STUDY + "validations/1/decision/").json()["code"] == "sealed"
    assert (
        api.send(STUDY + "splits/", {"split": "test", "sealed": False}, "patch").json()["sealed_splits"] == []
    )
    assert api.send(STUDY + "validations/1/decision/").json()["decision"] == "inconclusive"
    assert splits.history(study).values_list("action", "user__username")[0] == ("split_opened", "admin")


@pytest.mark.parametrize("large", [False, True])
def test_a_sample_is_drawn_once_however_often_it_is_asked_for(api, monkeypatch, large):
    def draw(size):
        replies = [api.send(STUDY + "samples/", {"name": "first", "size": size})]
        if replies[0].status_code == 202:
            assert api.send(STUDY + "samples/", {"name": "first", "size": size}).status_code == 202
            run_waiting()
            replies.append(api.send(STUDY + "samples/", {"name": "first", "size": size}))
        return replies[-1].json()

    make_study(10)
    if large:
        monkeypatch.setattr(keeping, "INLINE_ANSWERS", 0)
    assert "from 1 to 10" in draw(11)["problems"][0]
    assert draw(4) == draw(4) == {"name": "first", "method": "random", "items": 4}
    assert draw(5)["code"] == "taken"
    assert api.get(STUDY + "samples/").json()["results"] == [draw(4)]
