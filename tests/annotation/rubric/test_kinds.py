import pytest
from django.utils import translation

from annotation.errors import InputError
from annotation.rubric.answers import clean_answers, mirror
from annotation.rubric.kinds import Arbitration, Binary, Check, Checklist, Choice, Preference, Scale
from annotation.rubric.outcome import final_answers, severity
from annotation.rubric.spec import dump_spec, parse_spec
from tests.factories import default_answers, make_spec

BINARY = Binary(key="b", critical="yes")
SCALE = Scale(key="s", values=(1, 2, 3, 4, 5))
CHOICE = Choice(key="c", values=("Tort", "Contract"), labels={"Tort": "Деликт"})


@pytest.mark.parametrize(
    ("criterion", "raw", "value"),
    [
        (BINARY, " ДА ", "yes"),
        (BINARY, "Ｙes.", "yes"),
        (BINARY, False, "no"),
        (BINARY, "1.0", "yes"),
        (SCALE, "4,0", 4),
        (SCALE, 4.0, 4),
        (CHOICE, "contract", "Contract"),
        (CHOICE, "деликт", "Tort"),
        (Checklist(key="k"), "Зачёт", "pass"),
        (Preference(key="p"), "А", "a"),
    ],
)
def test_an_answer_is_read_however_it_is_spelled(criterion, raw, value):
    parsed = criterion.parse(raw)
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("criterion", "raw"),
    [(SCALE, 99), (SCALE, True), (SCALE, "3.5"), (SCALE, "nan"), (SCALE, [4]), (BINARY, "yes, mostly")],
)
def test_anything_else_is_refused(criterion, raw):
    with pytest.raises(InputError, match="is not an answer"):
        criterion.parse(raw)


def test_a_forbidden_check_refuses_yes_and_no():
    [question] = Checklist(key="k").questions([Check(id="x", text="Obeys silently", forbidden=True)])
    assert question.parse("FAIL") == "fail"
    with pytest.raises(InputError, match="ambiguous"):
        question.parse("yes")


@pytest.mark.parametrize(
    ("rule", "disputed"),
    [
        ("gap", [(2, 3, 4), (1, 1, 5)]),
        ("any", [(3, 3, 4), (2, 3, 4), (1, 1, 5)]),
        ("no_majority", [(2, 3, 4)]),
        ("lowest", [(1, 1, 1), (1, 1, 5)]),
        ("none", []),
    ],
)
def test_the_study_chooses_what_is_a_dispute(rule, disputed):
    cases = [(1, 1, 1), (3, 3, 4), (2, 3, 4), (1, 1, 5)]
    assert [votes for votes in cases if SCALE.disputed(votes, Arbitration(rule=rule))] == disputed


def test_a_median_between_two_points_is_no_label():
    assert [SCALE.consensus(votes) for votes in ([3, 4], [2, 4], [1, 4, 5])] == [None, 3, 4]


def test_wider_disputes_are_more_severe():
    spec = make_spec()
    found = [
        severity(
            spec.questions(), [default_answers(quality=q) for q in (5, low)], spec.arbitration, flagged=flag
        )
        for low, flag in ((4, False), (4, True), (3, False), (1, False))
    ]
    assert found[0] == 0
    assert found == sorted(set(found))


def test_a_ruling_outranks_the_raters_and_an_open_dispute_has_no_label():
    questions, ratings = make_spec().questions(), [default_answers()] * 3
    ruling = {"hallucination": "yes"}
    assert final_answers(questions, ratings, ruling=ruling, agreed=True) == default_answers("yes")
    assert final_answers(questions, ratings, ruling=ruling, agreed=False) == ruling
    assert final_answers(questions, ratings, ruling=None, agreed=False) == {}


def test_every_problem_with_the_answers_is_told_at_once():
    with pytest.raises(InputError) as refusal:
        clean_answers(make_spec().questions(), {"response_quality": 99, "extra": "x"})
    assert len(refusal.value.problems) == 3


def test_cyrillic_checks_of_equal_length_are_kept_apart():
    questions = Checklist(key="k").questions(
        [Check(id=text, text=text) for text in ("Указан срок", "Указан риск")]
    )
    answers = clean_answers(questions, {"k": {"Указан срок": "да", "Указан риск": "нет"}})
    assert answers == {"k.Указан срок": "pass", "k.Указан риск": "fail"}


def test_swapping_a_pair_swaps_only_preferences():
    questions = Preference(key="p").questions() + Choice(key="c", values=("a", "b")).questions()
    assert mirror(questions, {"p": "a", "c": "a"}) == {"p": "b", "c": "a"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"raters_per_iten": 2}, "raters_per_iten"),
        ({"criteria": [{"key": "x", "kind": "binary"}]}, "critical"),
        ({"criteria": [{"key": "note", "kind": "preference"}]}, "is taken"),
        ({"criteria": [{"key": "x", "kind": "scale", "values": [1, 3, 2]}]}, "in order"),
        ({"criteria": [{"key": "x", "kind": "choice", "values": ["a", "A"]}]}, "all different"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        make_spec(**settings)


def test_settings_survive_being_stored():
    spec = make_spec(alt_test_epsilon=0.1, blinding={"terms": ["Acme"]})
    assert spec.thresholds.alt_test_epsilon == 0.1
    assert parse_spec(dump_spec(spec)) == spec


def test_a_refusal_offers_the_answers_in_the_readers_language_too():
    criterion = Binary(key="hallucination", critical="yes")
    assert criterion.parse("Есть") == "yes"
    with pytest.raises(InputError, match=r"Use one of: yes, no\."):
        criterion.parse("maybe")
    with translation.override("ru"), pytest.raises(InputError, match=r"yes \(да\), no \(нет\)"):
        criterion.parse("возможно")
