"""Each protocol's example study, from its files through the commands to the leaderboard.

The expected numbers are worked out here from the files, with none of the product's code.
"""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from math import comb
from statistics import mean, median

import pytest
from django.core.management import CommandError, call_command
from sklearn.metrics import f1_score, recall_score

from annotation.blinding import blind_item
from annotation.models import Item, Study
from annotation.presets import PRESETS, preset_folder, preset_spec
from judging.panels import agreement_of
from tests.provider import Provider, completion

pytestmark = pytest.mark.django_db(transaction=True)


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


@pytest.fixture
def report(tmp_path):
    def build(source, *options):
        run("report", source, "-o", tmp_path / "report.json", *options)
        return json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))

    return build


def table(preset, name):
    (path,) = preset_folder(preset).glob(f"{name}.*")
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file)) if path.suffix == ".csv" else [json.loads(line) for line in file]


def by_item(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["id"], row["model"]].append(row)
    return grouped


def by_model(scores):
    """From (id, model) -> score to model -> mean."""
    models = {model for _id, model in scores}
    return pytest.approx({model: mean(s for key, s in scores.items() if key[1] == model) for model in models})


def rows(report, board):
    return {row["model"]: row for row in report["leaderboard"]["boards"][board]["rows"]}


def scores(report, board, basis):
    return {model: row[basis]["score"]["value"] for model, row in rows(report, board).items()}


def imported(preset):
    run("import", preset_folder(preset), "--study", "study")
    return Study.objects.get()


@pytest.mark.parametrize("name", [preset.name for preset in PRESETS])
def test_a_preset_differs_between_languages_only_in_its_words(name):
    english, russian = preset_spec(name, "en"), preset_spec(name, "ru")

    def rules(value):
        if hasattr(value, "__struct_fields__"):
            words = ("title", "question", "descriptions", "guidelines")
            return {
                field: rules(getattr(value, field)) for field in value.__struct_fields__ if field not in words
            }
        return [rules(part) for part in value] if isinstance(value, tuple) else value

    assert rules(english) == rules(russian) and not english.synthetic
    assert all(a.question != b.question for a, b in zip(english.criteria, russian.criteria, strict=True))


@pytest.mark.parametrize("name", [preset.name for preset in PRESETS])
def test_an_example_in_russian_and_in_the_database_gives_the_same_leaderboard(name, tmp_path, report):
    run("preset", name, "--example", "--language", "ru", "-o", tmp_path / "example")
    run("import", tmp_path / "example", "--study", "study")
    stored, original = report("study", "--language", "ru"), report(preset_folder(name))
    assert stored["synthetic"] and stored["leaderboard"] == original["leaderboard"]
    assert all(
        re.search("[а-я]", prompt) for prompt in Study.objects.get().tasks.values_list("prompt", flat=True)
    )
    with pytest.raises(CommandError, match="already holds"):
        run("preset", name, "-o", tmp_path / "example")


def test_hallucination_and_quality(report, tmp_path):
    split = {task["id"]: task["split"] for task in table("hallucination", "tasks")}
    invented, quality, unsettled = {}, {}, set()
    for key, given in by_item(table("hallucination", "ratings")).items():
        votes = [row for row in given if row["purpose"] == "ruling"] or given
        flags, grades = (
            [row["hallucination"] == "yes" for row in votes],
            [int(row["response_quality"]) for row in votes],
        )
        if len(set(flags)) > 1 or max(grades) - min(grades) >= 2:
            unsettled.add(key)
        if key[1] != "reference":
            invented[key], quality[key] = mean(flags), (mean if key in unsettled else median)(grades)

    def within(name, values):
        return by_model({key: value for key, value in values.items() if split[key[0]] == name})

    imported("hallucination")
    sealed = report("study")
    assert scores(sealed, "hallucination", "human") == within("validation", invented)
    assert scores(sealed, "response_quality", "human") == within("validation", quality)
    board = sealed["leaderboard"]["boards"]["hallucination"]
    assert [(row["model"], row["rank"]) for row in board["rows"]] == [
        ("support-tuned", [1, 1]),
        ("support-base", [2, 2]),
    ]
    assert (board["basis"], board["judge_adopted"], board["comparisons"][0]["difference"]["clusters"]) == (
        "human",
        False,
        12,
    )
    with pytest.raises(CommandError, match="sealed"):
        report("study", "--split", "test")

    assert "Opened “test”" in run("splits", "study", "--open", "test")
    assert scores(report("study", "--split", "test"), "hallucination", "human") == within("test", invented)

    run("export", "study", "-o", tmp_path / "out")
    (path,) = (tmp_path / "out").rglob("*support-tuned*.jsonl")
    final = {row.pop("id"): row for row in map(json.loads, path.read_text(encoding="utf-8").splitlines())}
    assert unsettled and final == {
        key[0]: {"hallucination": bool(invented[key]), "response_quality": quality[key]}
        for key in invented.keys() - unsettled
        if key[1] == "support-tuned"
    }


def test_structured_output(report, tmp_path):
    # The right fields, out of four, of tickets 1 to 12. A ticket that breaks the schema is 0 strictly.
    # support-base: 2 is urgent with no human, 3 is fenced, 5 and 7 have a wrong type, 8 is empty,
    # 9 has an extra field and 12 is missing.
    field_only = {"support-base": [4, 3, 0, 3, 3, 3, 3, 0, 4, 3, 4, 0], "support-tuned": [4] * 10 + [3, 3]}
    strict = {"support-base": [4, 0, 0, 3, 0, 3, 0, 0, 0, 3, 4, 0], "support-tuned": [4] * 10 + [3, 3]}
    gold = ["refund"] * 4 + ["delivery"] * 4 + ["account"] * 4
    given = [
        "refund",
        "refund",
        "",
        "other",
        "delivery",
        "refund",
        "delivery",
        "",
        "account",
        "account",
        "account",
        "",
    ]

    imported("structured-output")
    printed = run("match", "study", "--recall", "needs_human=true", "-o", tmp_path / "fields.json")
    assert "Field intent\n---" in printed
    found = report("study")
    for board, right in (("field_accuracy", field_only), ("strict_accuracy", strict)):
        assert scores(found, board, "judge_only") == pytest.approx({m: sum(right[m]) / 48 for m in right})
    assert scores(found, "parse_rate", "judge_only") == {"support-base": 9 / 12, "support-tuned": 1}

    figures = json.loads((tmp_path / "fields.json").read_text(encoding="utf-8"))
    intent, labels = figures["fields"]["intent"], sorted(set(gold))
    assert figures["leaderboard"] == found["leaderboard"]
    assert [json.loads(label) for label in intent["labels"]] == labels
    base = intent["models"]["support-base"]
    assert base["macro_f1"]["value"] == pytest.approx(f1_score(gold, given, labels=labels, average="macro"))
    assert [own["value"] for own in base["recall"].values()] == list(
        recall_score(gold, given, labels=labels, average=None)
    )
    # Five tickets need a human, and support-base says so of 6 and 10.
    assert figures["fields"]["needs_human"]["models"]["support-base"]["recall"]["true"]["value"] == 2 / 5
    assert "40.0%" in printed
    assert run("match", preset_folder("structured-output"), "--recall", "needs_human=true") == printed


def test_checklist_with_all_pass(report):
    tasks = {task["id"]: task for task in table("checklist", "tasks")}
    weights = {"rule": 3, "source": 2, "exception": 1}
    people = {
        key: {check: sum(row[f"checklist.{check}"] == "pass" for row in given) >= 2 for check in weights}
        for key, given in by_item(table("checklist", "ratings")).items()
    }
    judge = {
        key: [row[f"checklist.{check}"] for check in weights]
        for key, (row,) in by_item(table("checklist", "verdicts")).items()
    }
    staying = [key for key in judge if key[1] != "cedar-counsel"]
    tested = [key for key in staying if tasks[key[0]]["split"] == "test"]
    shown = [key for key in staying if key not in tested]

    imported("checklist")
    found = report("study")
    assert scores(found, "all_pass", "human") == by_model({key: all(people[key].values()) for key in shown})
    points = {key: sum(weights[check] * ok for check, ok in people[key].items()) / 6 for key in shown}
    assert scores(found, "weighted", "human") == by_model(points)
    assert scores(found, "all_pass", "judge_only") == by_model(
        {key: set(judge[key]) == {"pass"} for key in shown}
    )
    own = [key for key in shown if key[1] == "alder-research"]
    bound = rows(found, "all_pass")["alder-research"]["judge_only"]
    assert bound["undecided"] == 1
    assert bound["at_best"]["value"] == pytest.approx(mean("fail" not in judge[key] for key in own))

    for tag, cut in found["leaderboard"]["boards"]["weighted"]["tags"].items():
        tagged = {key: value for key, value in points.items() if tag in tasks[key[0]]["tags"]}
        assert {model: score["value"] for model, score in cut["scores"].items()} == by_model(tagged)
    common = {key[0] for key in shown if key[1] == "birch-legal"}
    on_common = {model: row["on_common_tasks"]["value"] for model, row in rows(found, "weighted").items()}
    assert on_common == by_model({key: value for key, value in points.items() if key[0] in common})
    took_part = {
        name: (one["role"], one["tasks"]) for name, one in found["leaderboard"]["participants"].items()
    }
    assert (took_part["cedar-counsel"], took_part["birch-legal"]) == (("withdrawn", 12), ("model", 10))

    decided = [key for key in judge if tasks[key[0]]["split"] != "test" and "" not in judge[key]]
    raters = by_item(table("checklist", "ratings"))
    whole = {key: sum("fail" not in row.values() for row in raters[key]) >= 2 for key in decided}
    agreement = found["criteria"]["all_pass"]["judges"]["check-judge"]["majority_agreement"]["value"]
    assert agreement == pytest.approx(mean(whole[key] == ("fail" not in judge[key]) for key in decided))

    run("splits", "study", "--open", "test")
    second = {
        m: row["after_second_look"] for m, row in rows(report("study", "--split", "test"), "all_pass").items()
    }
    looked = {key: all(people[key].values()) if key in people else "fail" not in judge[key] for key in tested}
    seen = {key[1] for key in tested if key in people}
    assert seen and {m: second[m]["value"] for m in seen} == by_model(
        {k: v for k, v in looked.items() if k[1] in seen}
    )


def test_weighted_criteria(report):
    totals, zeros = {}, set()
    for key, given in by_item(table("weighted-criteria", "ratings")).items():
        counted = [row for row in given if row["purpose"] == "ruling"] or given
        accuracy, authority, manner = (
            mean(int(row[name]) for row in counted)
            for name in ("accuracy", "authoritativeness", "appropriateness")
        )
        totals[key] = 0.5 * accuracy / 3 + 0.4 * authority / 3 + 0.1 * manner / 2
        if any("0" in row.values() for row in given):
            zeros.add(key)

    study = imported("weighted-criteria")
    found = report("study")
    assert scores(found, "overall", "human") == by_model(totals)
    assert found["leaderboard"]["boards"]["overall"]["comparisons"][0]["tasks"] == len(totals) / 2 / 3
    assert zeros == {item.key for item in Item.objects.filter(state__in=["disputed", "ruled"])}
    shown = " ".join(blind_item(study, item).responses[0] for item in Item.objects.all())
    assert "laws.harbor.example" in shown and "alder.example" not in shown


def test_reliability_and_usefulness(report):
    verdicts, styles = table("reliability-usefulness", "verdicts"), ("clarity", "length", "structure")
    reliable, useful, apart, pairs = {}, {}, set(), defaultdict(list)
    for key, given in by_item(verdicts).items():
        reliable[key] = all("fail" not in row.values() for row in given)
        useful[key] = mean(int(row[name]) for row in given for name in styles)
        for repeat in "12":
            first, second = (row for row in given if row["repeat"] == repeat)
            for name in styles:
                pairs[name].append(first[name] == second[name])
                if abs(int(first[name]) - int(second[name])) >= 2:
                    apart.add(key)

    study = imported("reliability-usefulness")
    run("judge", "study", "--name", "both", "--panel", "alder-judge", "cedar-judge", "--rule", "mean")
    found = report("study")
    boards = found["leaderboard"]["boards"]
    assert (boards["reliability"]["criteria"], boards["usefulness"]["criteria"]) == (
        ["checklist"],
        list(styles),
    )
    assert boards["usefulness"]["judge"] == "both"
    assert scores(found, "reliability", "judge_only") == by_model(reliable)
    assert scores(found, "usefulness", "judge_only") == by_model(useful)
    exact = {row["criterion"]: row["exact"] for row in agreement_of(study.judges.get(name="both"))}
    assert [exact[name] for name in styles] == pytest.approx([mean(pairs[name]) for name in styles])
    own = by_item(row for row in verdicts if row["judge"] == "cedar-judge").values()
    consistency = found["criteria"]["clarity"]["judges"]["cedar-judge"]["consistency"]["percent"]["value"]
    assert consistency == pytest.approx(mean(a["clarity"] == b["clarity"] for a, b in own))

    run("judge", "study", "--name", "both", "--send-to-people", "apart")
    assert apart and apart == {item.key for item in Item.objects.filter(queued=True)}


def test_code_benchmark_from_generation_to_pass_at_k(report, tmp_path):
    calls = Counter()

    def answer(request):
        """The strong model is right 4 times of 5 and the weak one twice. The weak one also fails a task."""
        model = request.body["model"]
        with provider.lock:
            calls[model, request.prompt] += 1
            right = calls[model, request.prompt] <= {"strong": 4, "weak": 2}[model]
        if model == "weak" and "leap" in request.prompt:
            return completion("", finish="content_filter")
        return completion(
            "right" if right else "wrong", usage={"prompt_tokens": 1000, "completion_tokens": 500}
        )

    with Provider() as provider:
        provider.answer = answer
        options = ["--base-url", provider.url, "--repeats", 5, "--price", 1, 2, "--force"]
        run(
            "generate",
            "study",
            "--tasks",
            preset_folder("code") / "tasks.jsonl",
            "--rubric",
            "code",
            "--model",
            "strong",
            "--model",
            "weak",
            *options,
        )
    run("export", "study", "-o", tmp_path / "out")
    responses = map(json.loads, (tmp_path / "out" / "responses.jsonl").read_text(encoding="utf-8").splitlines())
    results = [
        {"id": row["id"], "model": row["model"], "passed": row["response"] == "right"}
        for row in responses
        if not row.get("failure")
    ]
    (tmp_path / "results.jsonl").write_text("\n".join(map(json.dumps, results)))
    run("import", tmp_path / "results.jsonl", "--study", "study", "--judge", "unit-tests")

    found = report("study")
    assert scores(found, "pass_rate", "judge_only") == pytest.approx({"strong": 4 / 5, "weak": 11 / 12 * 2 / 5})
    assert scores(found, "pass_at_3", "judge_only") == pytest.approx(
        {"strong": 1, "weak": 11 / 12 * (1 - 1 / 10)}
    )
    strong, weak = found["leaderboard"]["participants"].values()
    assert (weak["generations"], weak["failed"], strong["failed"]) == (60, 5, 0)
    assert strong["cost_per_task"] == pytest.approx(5 * (1000 * 1 + 500 * 2) / 1e6)
    assert strong["latency"]["n"] == 60


def test_code_benchmark(report):
    passed = {key: row["passed"] == "yes" for key, (row,) in by_item(table("code", "verdicts")).items()}
    responses, generations = table("code", "responses"), defaultdict(list)
    for row in responses:
        generations[row["task_id"], row["model"]].append(passed.get((row["id"], row["model"]), False))
    at_3 = {key: 1 - comb(5 - sum(own), 3) / comb(5, 3) for key, own in generations.items()}

    imported("code")
    found = report("study")
    assert scores(found, "pass_rate", "judge_only") == by_model(
        {key: mean(own) for key, own in generations.items()}
    )
    assert scores(found, "pass_at_3", "judge_only") == by_model(at_3)
    strings = {task["id"] for task in table("code", "tasks") if task["tags"] == ["strings"]}
    cut = found["leaderboard"]["boards"]["pass_at_3"]["tags"]["strings"]["scores"]
    assert {m: score["value"] for m, score in cut.items()} == by_model(
        {k: v for k, v in at_3.items() if k[0] in strings}
    )
    birch = found["leaderboard"]["participants"]["birch-coder"]
    own = [row for row in responses if row["model"] == "birch-coder" and "cost" in row]
    assert (birch["generations"], birch["failed"]) == (60, 2)
    assert birch["cost_per_task"] == pytest.approx(sum(row["cost"] for row in own) / 12)
    assert birch["latency"]["value"] == pytest.approx(mean(row["latency"] for row in own))
