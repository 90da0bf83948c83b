"""The masker's two error rates on `corpus.txt`. Run with `-s` to see them."""

import re
from pathlib import Path

from annotation.masking import Masker


def outcomes():
    """For each response: whether it gives its author away, and whether the masker got it wrong."""
    for line in Path(__file__).with_name("corpus.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("= "):
            models, _, families = zip(*(model.partition("@") for model in line[2:].split(", ")), strict=True)
            masker = Masker(models=models, families=families)
        elif line and not line.startswith("# "):
            yield outcome(masker, *line.rpartition(" || ")[::2])


def outcome(masker, task, marked):
    pieces = re.split(r"\{([^{}]+)\}", marked)
    spans = masker.find("".join(pieces), task=lambda: [masker.mask(task).text])
    covered = {place for span in spans for place in range(span.start, span.end)}
    if len(pieces) == 1:
        return False, bool(covered)
    # A name is hidden once its first word is: “Labs” tells nothing.
    needed = {
        len("".join(pieces[:index])) + place
        for index in range(1, len(pieces), 2)
        for place in range(*re.search(r"[^\W_]+", pieces[index]).span())
    }
    return True, not needed <= covered


def test_few_names_are_missed_and_few_innocent_responses_are_masked():
    results = list(outcomes())
    missed, masked = ([wrong for telling, wrong in results if telling == kind] for kind in (True, False))
    print(f"missed {sum(missed)} of {len(missed)}, masked {sum(masked)} of {len(masked)} innocent")
    assert sum(missed) <= 0.03 * len(missed)
    assert sum(masked) <= 0.12 * len(masked)
