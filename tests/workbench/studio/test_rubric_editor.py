import msgspec
import pytest

from annotation.errors import InputError
from annotation.models import Item, Rating, Study
from annotation.presets import PRESETS, preset_spec
from annotation.rubric.spec import dump_spec, parse_spec
from tests.factories import default_answers, make_item, make_rating, make_spec, make_study
from workbench.rubric_draft import draft_of, edit, finish, posted

URL = "/studies/study/rubric/"


def inputs(value, path=""):
    """A draft as the browser sends it."""
    if isinstance(value, dict | list):
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return {n: v for key, part in parts for n, v in inputs(part, f"{path}.{key}".lstrip(".")).items()}
    return {path: str(value).lower() if isinstance(value, bool) else str(value).replace("\n", "\r\n")}


def form_of(spec, version=1, **changes):
    return inputs(msgspec.to_builtins(draft_of(spec, version))) | changes


def saved(spec, fields):
    return parse_spec(dump_spec(spec) | msgspec.to_builtins(finish(posted(fields), spec)))


@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize("preset", [preset.name for preset in PRESETS])
def test_saving_an_untouched_preset_changes_nothing(preset, language):
    spec = preset_spec(preset, language)
    assert saved(spec, form_of(spec)) == spec


@pytest.mark.parametrize("values", [[1, 2, 3], ["1", "2", "3"], [0.0, 0.5, 1.0], ["bad", "fair", "good"]])
def test_rewording_a_scale_never_changes_its_values(values):
    spec = make_spec(criteria=[{"key": "grade", "kind": "scale", "values": values}])
    new = saved(spec, form_of(spec, **{"criteria.0.answers.0.label": "Worst"}))
    assert (new.meaning, new.criteria[0].label(values[0])) == (spec.meaning, "Worst")


def test_checks_with_like_wording_get_ids_of_their_own_that_survive_rewording():
    spec = make_spec(criteria=[{"key": "list", "kind": "checklist"}])
    texts = ["Указан срок по договору аренды", "Указан срок по договору поставки"]
    first = saved(spec, form_of(spec, **{f"criteria.0.checks.{n}.text": text for n, text in enumerate(texts)}))
    assert len({check.id for check in first.criteria[0].checks}) == 2
    assert saved(first, form_of(first, **{"criteria.0.checks.0.text": "Иначе"})).meaning == first.meaning


def test_every_unfinished_part_is_named_at_once():
    draft = draft_of(make_spec(), 1)
    for kind in ("binary", "choice", "checklist", "scale"):
        edit(draft, f"add criteria {kind}")
    draft.criteria[2].title, draft.criteria[3].title, draft.criteria[4].title = "Safe", "Tone", "List"
    draft.criteria[4].checks[0].text, draft.criteria[4].checks[0].weight = "Cites", "heavy"
    with pytest.raises(InputError) as caught:
        finish(draft, make_spec())
    assert [problem.split(":")[0] for problem in caught.value.problems] == [
        "Safe",
        "Tone",
        "List",
        "New criterion",
    ]


@pytest.mark.parametrize(
    "fields", [{}, {"version": "x"}, {"version": "1", "version.0": "1"}, {"criteria.0.kind": "z"}]
)
def test_a_damaged_form_is_refused(fields):
    with pytest.raises(InputError):
        posted(fields)


def test_a_change_of_meaning_is_refused_and_the_copy_takes_it(admin):
    item = make_item(1)
    study = make_study(
        [item, make_item(2, purpose="gold", expected=default_answers())], ratings=[make_rating(item, "r")]
    )
    change = form_of(study.spec, action="save", **{"criteria.1.answers.4.value": "10"})
    reply = admin.post(URL, change)
    assert reply.status_code == 400
    assert "make a copy" in reply.text

    editor = admin.post("/studies/study/settings/copy/").url
    assert admin.post(editor, change).status_code == 302
    copy = Study.objects.exclude(slug="study").get()
    assert copy.spec.criteria[1].options == (1, 2, 3, 4, 10)
    assert Item.objects.get(study=copy).response.text == item.response
    assert Rating.objects.get().item.study == study


def test_an_editor_opened_before_someone_elses_change_warns_and_keeps_the_typing(admin):
    spec = make_study().spec
    admin.post(URL, form_of(spec, action="save", guidelines="First wording"))
    late = admin.post(URL, form_of(spec, action="save", guidelines="Second wording"))
    assert "Someone changed the rubric" in late.text
    assert "Second wording" in late.text
    assert "First wording" in admin.get(URL + "2/").text
    assert Study.objects.get().rubric_version == 2
