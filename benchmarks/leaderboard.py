"""Time the leaderboard as a study grows: python -m benchmarks.leaderboard"""

import os
import time
from random import Random

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "blindbench.settings")
MODELS, TAGS, SAMPLED = 30, 10, 0.1


def study(size: int):
    """A five-check list and a scale, one judge on every item, and three raters on a tenth of them."""
    from annotation.records import (
        ItemRecord,
        JudgeRecord,
        RatingRecord,
        SampleRecord,
        StudyData,
        TaskRecord,
        VerdictRecord,
    )
    from annotation.rubric.spec import parse_spec

    checks = [{"id": id, "text": id} for id in "abcde"]
    criteria = [
        {"key": "list", "kind": "checklist", "checks": checks},
        {"key": "grade", "kind": "scale", "values": [1, 2, 3, 4, 5]},
    ]
    random, judge, items, ratings, verdicts, samples = Random(0), JudgeRecord(name="judge"), [], [], [], []

    def answers(level: float) -> dict:
        passes = {f"list.{id}": "pass" if random.gauss(level, 0.4) > -1 else "fail" for id in "abcde"}
        return passes | {"grade": min(max(round(random.gauss(3 + level, 0.4)), 1), 5)}

    for number in range(size // MODELS):
        task = TaskRecord(key=str(number), tags=tuple(f"tag-{n}" for n in random.sample(range(TAGS), 2)))
        for model in range(MODELS):
            item, level = ItemRecord(id=task.key, task=task, model=f"m{model}"), random.gauss(model / MODELS, 1)
            items.append(item)
            verdicts.append(VerdictRecord(item=item.key, judge=judge, answers=answers(level)))
            if random.random() < SAMPLED:
                samples.append(SampleRecord(sample="s", item=item.key, probability=SAMPLED))
                ratings += [RatingRecord(item=item.key, rater=name, answers=answers(level)) for name in "xyz"]
    return StudyData(parse_spec({"criteria": criteria}), items, ratings, verdicts, samples)


def main() -> None:
    django.setup()
    from agreement.leaderboard.build import build_leaderboard
    from agreement.report.build import build_report
    from agreement.selection import select
    from agreement.tables import tabulate

    for size in (1_000, 10_000, 100_000):
        tables = tabulate(study(size))
        report = build_report(tables)
        standing = {key: section.judges for key, section in report.criteria.items()}
        start = time.process_time()
        boards = build_leaderboard(tables, select(tables), report.criteria, standing, []).boards
        spent = time.process_time() - start
        print(f"{size:>7} items, {MODELS} models, {TAGS} tags, {len(boards)} boards: {spent:.2f} s of CPU")


if __name__ == "__main__":
    main()
