import pytest

from agreement.selection import Cut, select
from agreement.tables import tabulate
from annotation.errors import InputError
from annotation.records import SampleRecord
from tests.agreement.grids import grid, report_of
from tests.factories import make_item

RATED, UNRATED = ["no"], []


def sampled(data, name, probabilities, selected=None):
    """None leaves an item out of the list; `selected` are the rows drawn, by default all that are listed."""
    data.samples.extend(
        SampleRecord(
            sample=name, item=item.key, probability=chance, selected=selected is None or row in selected
        )
        for row, (item, chance) in enumerate(zip(data.items, probabilities, strict=False))
        if chance is not None
    )
    return data


def weights(data, **cut):
    selection = select(tabulate(data), Cut(**cut))
    return selection.design, selection.weight.round(3).tolist()


def test_a_fully_rated_study_needs_no_weights_unless_it_is_cut_to_a_sample():
    data = sampled(grid([RATED] * 3), "s", [0.2, 0.8])
    assert weights(data) == ("census", [1, 1, 1])
    assert weights(data, sample="s") == ("sample", [1.6, 0.4, 0])


def test_weights_undo_an_enriched_sample():
    votes, chances = [["yes"]] * 20 + [RATED] * 20 + [UNRATED] * 60, [1] * 20 + [0.25] * 20
    report = report_of(sampled(grid(votes), "s", chances))
    assert (report.weighted, report.criteria["q"].models["model-a"].human.value) == (True, 0.2)
    assert report.criteria["q"].raters.label_counts == [20, 20]


def test_a_folder_with_only_the_items_drawn_is_weighted_but_not_corrected():
    votes = ["yes"] * 20 + ["no"] * 20
    data = sampled(grid([[vote] for vote in votes], {"j": votes}), "s", [1] * 20 + [0.25] * 20)
    model = report_of(data).criteria["q"].models["model-a"]
    assert (model.human.value, model.corrected.value) == (0.2, None)


def test_ratings_outside_the_sample_are_left_out_and_counted():
    data = sampled(grid([RATED] * 3 + [UNRATED]), "s", [0.5, 0.5])
    assert weights(data) == ("sample", [1, 1, 0, 0])
    assert report_of(data).counts.left_out == 1


def test_a_sample_that_explains_few_of_the_ratings_leaves_the_selection_unknown():
    assert weights(sampled(grid([RATED] * 3 + [UNRATED]), "s", [0.5])) == ("unknown", [1, 1, 1, 0])


def test_a_sample_without_probabilities_is_unknown():
    data = grid([RATED, UNRATED])
    data.samples.append(SampleRecord(sample="s", item=data.items[0].key, probability=None))
    assert weights(data) == weights(data, sample="s") == ("unknown", [1, 0])


def test_two_samples_combine_and_one_that_is_not_begun_changes_nothing():
    data = sampled(grid([RATED, RATED, RATED, UNRATED]), "s", [0.2, 0.8, 0.2, 0.2], {0, 1, 2})
    alone = weights(data)
    assert weights(sampled(data, "later", [0.5] * 4, {3})) == alone
    both = sampled(sampled(grid([RATED, RATED, UNRATED]), "s", [0.2, 0.8, 0.2], {0}), "t", [0.5] * 3, {1})
    assert weights(both) == ("sample", [1.2, 0.8, 0])


def test_a_sample_speaks_only_for_the_items_it_was_drawn_from():
    data = sampled(grid([RATED, UNRATED, UNRATED]), "s", [0.5, 0.5], {0})
    assert select(tabulate(data)).population.tolist() == [True, True, False]


def test_items_taken_with_certainty_speak_only_for_themselves():
    data = sampled(grid([RATED, UNRATED]), "s", [1])
    assert select(tabulate(data)).population.tolist() == [True, False]


def test_a_fully_rated_split_joins_a_sampled_one():
    data = sampled(grid([RATED, UNRATED, RATED, RATED]), "s", [0.5, 0.5], {0})
    assert weights(data) == ("sample", [1.5, 0, 0.75, 0.75])


def test_an_item_picked_for_a_second_look_counts_only_if_it_was_drawn():
    items = [make_item(0), make_item(1, purpose="second_look"), make_item(2)]
    data = grid([RATED, RATED, UNRATED], items=items)
    assert weights(data) == ("unknown", [1, 0, 0])
    assert weights(sampled(data, "s", [0.5, 0.5])) == ("sample", [1, 1, 0])


def test_cuts_by_split_tag_and_model_narrow_each_other():
    items = [
        make_item(0, task={"split": "dev", "tags": ("tax", "tort")}),
        make_item(1, task={"split": "dev", "tags": ("tort",)}, model="b"),
        make_item(2, task={"split": "test", "tags": ("tax",)}),
    ]
    data = grid([RATED, RATED, UNRATED], items=items)
    assert weights(data, split="dev") == weights(data, tag="tort") == ("census", [1, 1, 0])
    assert (
        weights(data, split="dev", tag="tax")
        == weights(data, tag="tort", model="model-a")
        == ("census", [1, 0, 0])
    )
    assert list(report_of(data, Cut(model="b")).criteria["q"].models) == ["b"]


@pytest.mark.parametrize(
    ("cut", "message"), [(Cut(tag="nope"), "no tag “nope”"), (Cut(split="test"), "“test” is sealed")]
)
def test_an_unknown_or_sealed_cut_is_refused(cut, message):
    with pytest.raises(InputError, match=message):
        report_of(grid([RATED], sealed_splits=["test"]), cut)


def test_strata_are_credited_only_where_the_undrawn_items_have_probabilities_too():
    votes = [["yes"]] * 18 + [RATED] * 20 + [["yes"]] * 2 + [UNRATED] * 60
    chances = [1] * 20 + [0.25] * 80

    def human(data):
        return report_of(data).criteria["q"].models["model-a"].human

    drawn_only = sampled(grid(votes), "s", chances[:40])
    whole_frame = sampled(grid(votes), "s", chances, selected=range(40))
    assert not select(tabulate(drawn_only)).chance.any()
    assert human(whole_frame).value == human(drawn_only).value
    assert human(whole_frame).se < human(drawn_only).se < 0.1


def test_a_samples_report_keeps_the_failed_generations_that_could_not_be_drawn():
    items = [make_item(n, model="model-a", failure="timeout" * (n >= 4)) for n in range(8)]
    later = [make_item(n, model="later", failure="timeout" * (n > 0)) for n in range(2)]
    data = grid([RATED] * 2 + [UNRATED] * 8, items=items + later)
    report = report_of(sampled(data, "s", [0.5] * 4, selected={0, 1}), Cut(sample="s"))
    assert (report.counts.failed, report.counts.items) == (4, 8)
    assert {name: one.failed for name, one in report.leaderboard.participants.items()} == {"model-a": 4}
