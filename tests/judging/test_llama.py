"""A judge on a real model. It needs a llama.cpp server, so it is collected only where one is named."""

import json
import os

from tests.files import save

PARTIES = ("tenant", "buyer", "licensee", "borrower")
RUBRIC = """
title = "Payment terms"
synthetic = true
[[criteria]]
key = "better"
kind = "preference"
question = "Which response states the term correctly?"
"""
# The address of a server that runs SmolLM2-135M-Instruct under the alias "smol". docs/judges.md has the steps.
URL = os.environ.get("BLINDBENCH_TEST_LLAMA_URL")
__test__ = bool(URL)


def pair(number):
    """The right answer is `response_a` in half of the pairs."""
    party, days = PARTIES[number % 4], 10 + number
    right, wrong = (f"The {party} has {term} days." for term in (days, days * 3))
    first, second = (right, wrong) if number % 2 else (wrong, right)
    prompt = f"The {party} shall pay within {days} days. How long does the {party} have?"
    return {
        "id": number,
        "prompt": prompt,
        "model_a": "one",
        "response_a": first,
        "model_b": "two",
        "response_b": second,
    }


def test_the_report_shows_a_tiny_models_position_bias(installation):
    (folder := installation.folder / "files").mkdir()
    (folder / "study.toml").write_text(RUBRIC)
    save(folder / "responses.jsonl", [pair(number) for number in range(20)])
    installation.run("import", folder, "--study", "pairs")
    where = ("--base-url", URL, "--model", "smol", "--concurrency", 1)
    parameters = json.dumps({"temperature": 0, "max_tokens": 150, "repeat_penalty": 1.2})
    print(installation.run("judge", "pairs", "--name", "smol", *where, "--parameters", parameters).stdout)
    print(installation.run("report", "pairs", "-o", "report.json").stdout)
    report = json.loads((installation.folder / "report.json").read_text())
    bias = report["criteria"]["better"]["judges"]["smol"]["position"]["bias"]
    assert bias["low"] > 0 or bias["high"] < 0
