"""Random studies, from empty to just decidable, with every kind of gap, oddity and special record at once.

Every rater's name and every text has the word `secret` in it.
"""

import random
from itertools import product

from annotation.records import JudgeRecord, SampleRecord, StudyData
from annotation.rubric.kinds import Check
from tests.agreement.grids import BINARY, CHECKLIST, CHOICE, PREFERENCE, SCALE
from tests.factories import make_item, make_rating, make_spec, make_verdict

KINDS = [
    *(BINARY, SCALE, CHOICE, CHECKLIST),
    {"kind": "binary", "critical": "no"},
    {"kind": "checklist"},
    {"kind": "scale", "values": [3, 2.5, 0]},
    {"kind": "scale", "values": ["bad", "fair", "good"]},
]
MODELS = ["gpt-4o", "claude-3", "mystery"]
JUDGES = [JudgeRecord(name=name) for name in ("o3", "claude-j", "who")]
JUDGES += [JudgeRecord(name="o3", version="2"), JudgeRecord(name="jury", panel=True)]


def awkward_spec(rng, pairs):
    kinds = rng.sample(KINDS, rng.randint(0 if pairs else 1, 2)) + [PREFERENCE] * pairs
    criteria = [{"key": f"q{n}", **kind} for n, kind in enumerate(kinds)]
    keys = {
        kind: [c["key"] for c in criteria if c["kind"] == kind] for kind in ("binary", "scale", "checklist")
    }
    scores = [{"kind": "pass_rate", "of": key} for key in keys["binary"]]
    scores += [{"kind": "pass_at_k", "of": key, "k": 2} for key in keys["binary"] + keys["checklist"]]
    scores += [{"kind": "mean", "of": [key]} for key in keys["scale"]]
    if weights := {key: rng.randint(1, 3) for own in keys.values() for key in own}:
        scores.append({"kind": "composite", "weights": weights, "requires": rng.choice(["", *keys["binary"]])})
    return make_spec(
        criteria=criteria,
        scores=[
            {"key": f"s{n}", "every_task": rng.random() < 0.3, **score}
            for n, score in enumerate(scores)
            if rng.random() < 0.3
        ],
        raters_per_item=rng.randint(1, 3),
        arbitration={"rule": rng.choice(["gap", "any", "no_majority", "lowest", "none"])},
        self_checks=["mystery"] * (rng.random() < 0.3),
        withdrawn=["claude-3"] * (rng.random() < 0.1),
        sealed_splits=[rng.choice(["test", "later"])] * (rng.random() < 0.15),
    )


def awkward_items(rng, pairs, tame):
    failed, per_scenario = rng.choice([0, 0, 0, 0.05, 0.3]), rng.choice([0, 0, 0, 2, 2 if tame else 10])
    models, answered, generations = rng.choice([1, 2, 3, 3]), rng.choice([1, 1, 0.6]), rng.choice([1, 1, 1, 2])
    for number in range(rng.choice([30, 50] if tame else [0, 1, 2, 5, 12, 30])):
        checks = [
            Check(id=f"own{n}", text="Own", weight=rng.randint(1, 3), forbidden=rng.random() < 0.3)
            for n in range(rng.randint(0, 2))
        ]
        task = {
            "key": f"task-{number}",
            "prompt": f"A secret question {number}?",
            "checks": tuple(checks),
            "tags": tuple(rng.sample("uvw", 2)),
            "split": rng.choice(["dev", "test"]),
            "scenario": f"scenario-{number // per_scenario}" if per_scenario else "",
        }
        task["split"] = ["dev", "test"][number // per_scenario % 2] if per_scenario else task["split"]
        for model, generation in product(MODELS[:models], range(generations)):
            if rng.random() < answered:
                came = rng.random() >= failed
                yield make_item(
                    f"{number}-{generation}",
                    model=model,
                    task=task,
                    model_b=rng.choice(MODELS) if pairs else "",
                    response="secret" * rng.choice([0, 1, 3]) * came,
                    response_b="secret" * rng.choice([0, 1, 3]) * pairs * came,
                    failure="" if came else "timeout",
                    latency=rng.choice([None, 0.5, 0.5, 0.5, 1, 1, 1, 600]),
                )


def awkward_samples(rng, items):
    return [
        SampleRecord(sample=name, item=item.key, probability=rng.choice(chances), selected=selected)
        for name in ["s", "t"][: rng.choice([0, 0, 1, 2])]
        for chances in [rng.choice([[0.2, 0.8], [0.7], [1.0], [None, 0.5]])]
        for item in items
        if (selected := rng.random() < 0.7) or name == "t"
    ]


def awkward_study(seed):
    rng = random.Random(seed)
    # Large and whole enough, as a rule, for a decision.
    tame = rng.random() < 0.4

    def chance():
        return rng.choice([0, 0, 0.03, 0.1, 0.3] if tame else [0, 0, 0.1, 0.5, 1])

    def answers(truth, noise, gaps):
        return {
            q.field: rng.choice(q.criterion.options) if rng.random() < noise else value
            for q, value in truth
            if rng.random() >= gaps
        }

    pairs = rng.random() < 0.25
    spec, items = awkward_spec(rng, pairs), list(awkward_items(rng, pairs, tame))
    samples = awkward_samples(rng, items)
    drawn = {entry.item for entry in samples if entry.selected} if rng.random() < 0.7 else set()
    noise, gaps, unrated, absent, second_looks = chance(), chance() / 2, chance(), chance() / 2, chance() / 9
    usual, one_sided, raters = rng.choice([0, -1]), rng.choice([0, 0, 0, 0.9, 1]), rng.randint(2 * tame, 4)
    # A judge's noise, its gaps, its repeats, and what it does beyond those.
    judges = {
        judge: (
            chance(),
            chance() / 2,
            rng.randint(1, 2),
            rng.choice(["", "", "", "constant", "shy", "sample"]),
        )
        for judge in rng.sample(JUDGES, rng.randint(tame, 3))
    }
    ratings, verdicts = [], []
    for item in (item for item in items if not item.failure and spec.questions(item.task.checks)):
        truth = [
            (q, q.criterion.options[usual] if rng.random() < one_sided else rng.choice(q.criterion.options))
            for q in spec.questions(item.task.checks)
        ]
        constant = [(q, q.criterion.options[usual]) for q, _value in truth]
        rated = rng.random() >= unrated and (not drawn or item.key in drawn)
        purpose = "second_look" if rng.random() < second_looks else "independent"
        for rater in (rater for rater in range(raters * rated) if rng.random() >= absent):
            fields = {"flagged": rng.random() < 0.05, "seconds": rng.random() * 99, "purpose": purpose}
            fields |= {"order": rng.choice(["ab", "ba"]) if pairs else "", "note": "A secret note."}
            ratings.append(make_rating(item, f"secret-{rater}", answers(truth, noise, gaps), **fields))
        if rated and rng.random() < 0.1:
            ratings.append(make_rating(item, "", answers(truth, noise, gaps), purpose="ruling"))
        for judge, (slips, holes, repeats, habit) in judges.items():
            for repeat, order in product(range(1, repeats + 1), ["ab", "ba"] if pairs else [""]):
                said = answers(constant if habit == "constant" else truth, slips, holes)
                call = {"repeat": repeat, "order": order, "explanation": "A secret reason."}
                if not said or (habit == "shy" and truth != constant):
                    verdicts.append(make_verdict(item, judge, {}, status="failed", **call))
                elif rated or habit != "sample":
                    verdicts.append(make_verdict(item, judge, said, **call))
    return StudyData(spec, items, [rating for rating in ratings if rating.answers], verdicts, samples)
