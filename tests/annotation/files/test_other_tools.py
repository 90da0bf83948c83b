"""Label Studio's exports and Inspect AI's logs."""

import json
import zipfile

import pytest
import zstandard

from annotation.records import Mark
from tests.factories import make_spec
from tests.files import read, refusal, save


def test_label_studios_json_and_csv_give_the_same_ratings_without_the_skip(real_data):
    def labels(data):
        return sorted(
            (r.item, r.rater, r.answers, r.note, r.marks, r.seconds, r.submitted_at) for r in data.ratings
        )

    whole, flat = (read(real_data / "label-studio" / name) for name in ("export.json", "export.csv"))
    assert labels(whole) == labels(flat)
    assert whole.items == flat.items
    assert (len(whole.items), len(whole.ratings)) == (3, 7)
    assert labels(whole)[0][:5] == (
        ("42", "model-alpha"),
        "2",
        {"hallucination": "yes", "response_quality": 2},
        "It was 1889.",
        (Mark("response", 33, 37, "1925"),),
    )


def test_label_studio_predictions_are_verdicts_and_unannotated_tasks_are_items(tmp_path):
    choice = {"from_name": "hallucination", "value": {"choices": ["Yes"]}}
    span = {"from_name": "span", "value": {"start": 3, "end": 7, "text": "term", "labels": ["x"]}}
    data = {"question": "q", "answer": "😀 term", "model": "m"}
    tasks = [
        {
            "id": 5,
            "data": data,
            "annotations": [
                {"completed_by": {"id": 1, "email": "a@example.org"}, "result": [choice, span]},
                {"completed_by": 2, "result": [choice], "was_cancelled": True},
            ],
            "predictions": [{"model_version": "auto", "result": [choice]}],
        },
        {"id": 6, "data": data | {"id": "own"}, "annotations": []},
    ]
    study = read(save(tmp_path / "export.json", tasks))
    assert [item.id for item in study.items] == ["5", "own"]
    assert [(r.rater, r.marks) for r in study.ratings] == [("a@example.org", (Mark("response", 2, 6, "term"),))]
    assert [(v.judge.name, v.answers) for v in study.verdicts] == [("auto", {"hallucination": "yes"})]


@pytest.mark.parametrize(
    ("pattern", "items", "grades"),
    [
        ("*_popularity.json", 3, ["yes", "yes", "no"]),
        ("*guide.json", 3, ["yes"] * 3),
        ("*popularity_*.eval", 10, []),
    ],
)
def test_real_inspect_logs_give_their_samples_and_scores(real_data, pattern, items, grades):
    data = read(list((real_data / "inspect-ai").glob(pattern)))
    assert (len(data.items), [v.answers["correct"] for v in data.verdicts]) == (items, grades)
    assert all(item.task.prompt and item.response and item.task.reference for item in data.items)


def test_a_real_inspect_log_shows_the_choices_and_one_without_samples_says_so(real_data):
    (item,) = read(real_data / "inspect-ai" / "mmlu-summary-choices.eval").items
    assert ("\nB) 6.8 eV\n" in item.task.prompt, item.model) == (True, "openai/gpt-4o")
    assert "holds no samples" in refusal(list((real_data / "inspect-ai").glob("*no-samples.json")))


def sample(id=1, value="C", **fields):
    output = {"choices": [{"message": {"content": "attachment://k"}}]}
    score = {"value": value, "explanation": "Why", "metadata": {"grading": [{"model": "gpt-4o"}]}}
    return {
        "id": id,
        "input": "q",
        "output": output,
        "attachments": {"k": "r"},
        "scores": {"s": score},
    } | fields


def log(*samples, task="t"):
    return {"version": 2, "eval": {"task": task, "model": "m"}, "samples": samples}


def test_inspect_epochs_share_a_task_and_an_error_is_a_failed_generation(tmp_path):
    failed = sample(2, output={}, scores={}, error={"message": "Timed out"})
    data = read(save(tmp_path / "log.json", log(sample(), sample(epoch=2, value="P"), failed)))
    assert [(i.id, i.task.key, i.response, i.failure) for i in data.items] == [
        ("1", "t/1", "r", ""),
        ("1#2", "t/1", "r", ""),
        ("2", "t/2", "", "Timed out"),
    ]
    assert data.spec.criteria[0].options == ("no", "partly", "yes")
    assert [(v.judge.family, v.answers, v.explanation) for v in data.verdicts] == [
        ("OpenAI", {"correct": "yes"}, "Why"),
        ("OpenAI", {"correct": "partly"}, "Why"),
    ]


def test_inspect_grades_reach_another_rubric_only_by_a_stated_mapping(tmp_path):
    path = save(tmp_path / "log.json", log(sample()))
    spec = make_spec(criteria=[{"key": "passes", "kind": "binary", "critical": "no"}])
    assert "has no column for passes" in refusal(path, spec=spec)
    assert read(path, spec=spec, columns={"correct": "passes"}).verdicts[0].answers == {"passes": "yes"}


def test_logs_of_several_tasks_keep_their_ids_apart(tmp_path):
    for task in "ab":
        save(tmp_path / f"{task}.json", log(sample(), task=task))
    assert [v.item for v in read(tmp_path).verdicts] == [("a/1", "m"), ("b/1", "m")]


def test_an_eval_file_packed_with_zstandard_is_read(tmp_path):
    members = {"header.json": log(), "samples/1_epoch_1.json": sample()}
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        for name, content in members.items():
            text = json.dumps(content).encode()
            archive.writestr(name, zstandard.compress(text[:9]) + zstandard.compress(text[9:]))
            # The directory is written last, from these.
            archive.getinfo(name).compress_type, archive.getinfo(name).file_size = 93, len(text)
    assert [v.answers for v in read(tmp_path / "log.eval").verdicts] == [{"correct": "yes"}]


@pytest.mark.parametrize("name", ["results.csv", "results.xlsx"])
def test_promptfoo_providers_are_models_and_an_error_is_a_failure(tmp_path, name):
    grades = ["Status", "Score", "Named Scores", "Grader Reason", "Comment"]
    header = [
        "Description",
        "question",
        "[openai:gpt-4o] Answer: {{question}}",
        *grades,
        "[mine] short",
        *grades,
    ]
    row = [
        "Rent",
        "When?",
        "Monthly.",
        "PASS",
        "1.00",
        "",
        "Fine",
        "",
        "Timed out",
        "ERROR",
        "0.00",
        "",
        "",
        "",
    ]
    answered, failed = read(save(tmp_path / name, [header, row])).items
    assert (answered.model, answered.task.prompt, answered.response) == ("openai:gpt-4o", "When?", "Monthly.")
    assert answered.metadata["promptfoo.status"] == "PASS"
    assert (failed.model, failed.response, failed.failure) == ("mine", "", "error")
    assert failed.task.key == answered.task.key


def test_promptfoo_grades_inside_a_cell_do_not_reach_raters(tmp_path):
    header = ["question", "[gpt-4o] Briefly: {{question}}", "[gpt-4o] In full: {{question}}"]
    row = ["When?", "[PASS] (1) Monthly.", "[FAIL] (0.50, tone: 0.25)\n\nNever.\n\nAsk.\n\nFail Reason: Wrong"]
    items = read(save(tmp_path / "results.csv", [header, row])).items
    assert [(item.model, item.response) for item in items] == [
        ("gpt-4o (prompt 1)", "(1) Monthly."),
        ("gpt-4o (prompt 2)", "Never.\n\nAsk."),
    ]
