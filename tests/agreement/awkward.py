"""Random studies, from empty to small, with every kind of gap, oddity and special record at once."""

import random

from annotation.records import JudgeRecord, SampleRecord, StudyData
from annotation.rubric.kinds import Check
from tests.agreement.grids import BINARY, CHECKLIST, CHOICE, PREFERENCE, SCALE
from tests.factories import make_item, make_rating, make_spec, make_verdict

KINDS = [BINARY, SCALE, CHOICE, CHECKLIST, {"kind": "checklist"}, {"kind": "scale", "values": [3, 2.5, 0]}]
MODELS = ["gpt-4o", "claude-3", "mystery"]
JUDGES = [JudgeRecord(name=name) for name in ("o3", "claude-j", "who")] + [JudgeRecord(name="o3", version="2")]


def awkward_study(seed):
    rng = random.Random(seed)

    def chance():
        return rng.choice([0, 0, 0.1, 0.5, 1])

    pairs = rng.random() < 0.25
    kinds = rng.sample(KINDS, rng.randint(0 if pairs else 1, 2)) + [PREFERENCE] * pairs
    spec = make_spec(
        criteria=[{"key": f"q{n}", **kind} for n, kind in enumerate(kinds)],
        raters_per_item=rng.randint(1, 3),
        arbitration={"rule": rng.choice(["gap", "any", "no_majority", "lowest", "none"])},
        self_checks=["mystery"] * rng.randint(0, 1),
    )
    noise, gaps, unrated, failed = chance(), chance() / 2, chance(), chance() / 3
    one_sided, repeats = rng.random() < 0.3, rng.randint(1, 2)
    items, ratings, verdicts = [], [], []
    judges, raters = rng.sample(JUDGES, rng.randint(0, 4)), rng.randint(0, 4)
    for number in range(rng.choice([0, 1, 2, 5, 12, 30])):
        checks = tuple(Check(id=f"own{n}", text="Own") for n in range(rng.randint(0, 2)))
        task = {"checks": checks, "tags": tuple(rng.sample("uvw", 2)), "split": rng.choice(["dev", "test"])}
        for model in rng.sample(MODELS, rng.randint(1, 3)):
            answered = rng.random() >= failed
            item = make_item(
                number,
                model=model,
                task=task,
                model_b=rng.choice(MODELS) if pairs else "",
                response="x" * rng.choice([0, 5, 9]) * answered,
                response_b="x" * rng.choice([0, 5, 9]) * pairs * answered,
                failure="" if answered else "timeout",
            )
            items.append(item)
            truth = [
                (q, q.criterion.options[0] if one_sided else rng.choice(q.criterion.options))
                for q in spec.questions(checks)
            ]

            def answers(truth=truth):
                return {
                    q.field: rng.choice(q.criterion.options) if rng.random() < noise else value
                    for q, value in truth
                    if rng.random() >= gaps
                }

            if item.failure:
                continue
            purpose = "second_look" if rng.random() < failed else "independent"
            for rater in range(raters if rng.random() >= unrated else 0):
                fields = {"flagged": rng.random() < 0.05, "seconds": rng.random() * 99, "purpose": purpose}
                order = rng.choice(["ab", "ba"]) if pairs else ""
                ratings.append(make_rating(item, f"r{rater}", answers(), order=order, **fields))
            if rng.random() < 0.1:
                ratings.append(make_rating(item, "", answers(), purpose="ruling"))
            verdicts += [
                make_verdict(item, judge, answers(), repeat=repeat + 1, order=order)
                for judge in judges
                for repeat in range(repeats)
                for order in (["ab", "ba"] if pairs else [""])
                if rng.random() >= gaps
            ]
    samples = [
        SampleRecord(sample=name, item=item.key, probability=rng.choice(chances), selected=selected)
        for name in ["s", "t"][: rng.choice([0, 0, 1, 2])]
        for chances in [rng.choice([[0.2, 0.8], [1.0], [None, 0.5]])]
        for item in items
        if (selected := rng.random() < 0.7) or name == "t"
    ]
    return StudyData(
        spec, items, [r for r in ratings if r.answers], [v for v in verdicts if v.answers], samples
    )
