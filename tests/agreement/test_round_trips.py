"""One report, whether the study is in memory, in the database or in an exported folder."""

import pytest

from annotation.files.reading import read_study
from annotation.files.writing import write_study
from annotation.models import Study
from judging.loading import load_study
from judging.storing import store_study
from tests.agreement.awkward import awkward_study
from tests.agreement.grids import report_of


def files_can_hold(data):
    asked = all(data.spec.questions(item.task.checks) for item in data.items)
    return data.ratings and asked and all(entry.probability for entry in data.samples)


@pytest.mark.parametrize("seed", [seed for seed in range(30) if files_can_hold(awkward_study(seed))])
def test_an_awkward_study_gives_one_report_by_every_route(db, tmp_path, seed):
    data = awkward_study(seed)
    expected = report_of(data)
    store_study("study", data)
    study = Study.objects.get(slug="study")
    assert report_of(load_study(study)) == expected
    write_study(load_study(study, texts=True), tmp_path)
    assert report_of(read_study(tmp_path)) == expected
