import os
import subprocess
import sys

import pandas as pd
import pytest
from django.conf import settings

import blindbench

RESPONSES = pd.DataFrame({"id": ["007", "008", "009"], "model": "gpt-4o", "split": ["dev", "dev", "test"]})
RATINGS = pd.DataFrame(
    {
        "id": ["007", "008", "009"] * 2,
        "rater": ["a"] * 3 + ["b"] * 3,
        "hallucination": [True, False, False] * 2,
        "response_quality": pd.array([1, 4, None, 2, 4, 5], dtype="Int64"),
    }
)


def test_data_frames_give_the_same_report_as_their_files(tmp_path):
    RESPONSES.to_csv(tmp_path / "responses.csv", index=False)
    RATINGS.to_csv(tmp_path / "ratings.csv", index=False)
    report = blindbench.report(responses=RESPONSES.set_index("id"), ratings=RATINGS)
    assert report == blindbench.report(tmp_path)
    assert report.criteria["response_quality"].raters.alpha.n == 2


def test_a_new_judge_can_be_tried_on_a_folder(tmp_path):
    RESPONSES.to_csv(tmp_path / "responses.csv", index=False)
    RATINGS.to_csv(tmp_path / "ratings.csv", index=False)
    verdicts = [{"id": id, "judge": "new", "hallucination": "no"} for id in RESPONSES["id"]]
    table = blindbench.estimates(blindbench.report(tmp_path, verdicts=verdicts, split="dev"))
    figures = table.set_index(["criterion", "section", "name", "figure"])["value"]
    assert figures["hallucination", "judges", "new", "majority_agreement"] == 0.5
    assert figures["hallucination", "raters", "a | b", "kappa"] == 1
    assert figures.index.is_unique


def test_bad_rows_are_named():
    study = {"criteria": [{"key": "response_quality", "kind": "scale", "values": [1, 2, 3, 4]}]}
    with pytest.raises(blindbench.InputError, match="ratings, row 6: “5”"):
        blindbench.report(responses=RESPONSES, ratings=RATINGS, study=study)


def test_the_documented_example_needs_no_settings_and_leaves_no_files(tmp_path):
    page = (settings.RESOURCES / "docs" / "notebooks.md").read_text(encoding="utf-8")
    script = page.split("```python")[1].split("```")[0]
    script += "blindbench.report(responses=responses)  # the default rubric"
    env = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
    env |= {"PYTHONPATH": str(settings.RESOURCES), "BLINDBENCH_HOME": str(tmp_path / "home")}
    done = subprocess.run([sys.executable, "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "value=0.444" in done.stdout
    assert not list(tmp_path.iterdir())


def test_of_two_columns_with_one_name_neither_is_dropped_in_silence():
    with pytest.raises(blindbench.InputError, match="ratings has two columns named “hallucination”"):
        blindbench.report(responses=RESPONSES, ratings=pd.concat([RATINGS, RATINGS["hallucination"]], axis=1))


def test_raters_named_in_headers_can_be_confirmed():
    wide = [{"id": id, "hallucination (Anna)": "no", "hallucination (Boris)": "yes"} for id in RESPONSES["id"]]
    with pytest.raises(blindbench.InputError, match="suggest these raters"):
        blindbench.report(responses=RESPONSES, ratings=wide)
    with pytest.raises(blindbench.InputError, match=r"options: .*persons"):
        blindbench.report(responses=RESPONSES, ratings=wide, options={"persons": ["Anna"]})
    report = blindbench.report(responses=RESPONSES, ratings=wide, options={"people": ["Anna", "Boris"]})
    assert list(report.criteria["hallucination"].raters.each) == ["Anna", "Boris"]
