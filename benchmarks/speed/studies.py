"""Synthetic studies of a given shape, as study folders and as Label Studio tasks."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

Json = dict[str, Any]

WORDS = (
    "river city answer source claim model result study year report value number "
    "because which through between evidence summary question history energy market"
).split()
RATERS_PER_ITEM = 3


@dataclass(frozen=True)
class Shape:
    """Items have a prompt of 300 characters and a response of 1,500."""

    items: int
    first: int = 0
    models: int = 3
    # Whether the models answer the same tasks. Otherwise each item has a prompt of its own.
    shared_tasks: bool = False
    # The share of items that come with three ratings, from a pool of `raters`.
    rated: float = 0
    raters: int = 3
    judges: int = 0
    checks: int = 0
    # Characters of a context, which 200 items share.
    context: int = 0

    def answers(self, rng: random.Random, quality: int) -> Json:
        seen = min(5, max(1, quality + rng.choice((-1, 0, 0, 0, 0, 1))))
        if self.checks:
            return {f"checks.c{n}": "pass" if seen + n % 3 > 3 else "fail" for n in range(self.checks)}
        return {"hallucination": "yes" if seen < 3 else "no", "response_quality": seen}

    def settings(self) -> Json:
        criteria: list[Json] = [
            {"key": "hallucination", "kind": "binary", "critical": "yes"},
            {"key": "response_quality", "kind": "scale", "values": [1, 2, 3, 4, 5]},
        ]
        if self.checks:
            checks = [{"id": f"c{n}", "text": f"Check {n}"} for n in range(self.checks)]
            criteria = [{"key": "checks", "kind": "checklist", "checks": checks}]
        return {"title": "Benchmark", "synthetic": True, "criteria": criteria}

    def rows(self) -> Iterator[tuple[Json, list[Json], list[Json]]]:
        """Each item with its ratings and verdicts, the same on every run."""
        rng = random.Random(self.first)

        def text(length: int) -> str:
            return " ".join(rng.choices(WORDS, k=length // 5))[:length]

        prompt = context = ""
        for n in range(self.first, self.first + self.items):
            model, quality, key = n % self.models, rng.randint(1, 5), {"id": f"item-{n}"}
            if not (self.shared_tasks and model and prompt):
                prompt = text(300)
            item = key | {"prompt": prompt, "response": text(1500), "model": f"model-{model}"}
            if self.context:
                context = context if n % 200 else "\n\n".join(text(600) for _ in range(self.context // 600))
                item["context"] = context
            if self.judges:
                item["family"] = f"family-{model % 3}"
            people = rng.sample(range(self.raters), RATERS_PER_ITEM) if rng.random() < self.rated else []
            ratings = [key | {"rater": f"imported-{r}"} | self.answers(rng, quality) for r in people]
            judges = [{"judge": f"judge-{j}", "judge_family": f"family-{j % 3}"} for j in range(self.judges)]
            yield item, ratings, [key | judge | self.answers(rng, quality) for judge in judges]

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True)
        (folder / "study.toml").write_text(tomli_w.dumps(self.settings()))
        paths = [folder / f"{name}.jsonl" for name in ("responses", "ratings", "verdicts")]
        files = [path.open("w") for path in paths]
        for item, ratings, verdicts in self.rows():
            for file, rows in zip(files, ([item], ratings, verdicts), strict=True):
                file.writelines(json.dumps(row) + "\n" for row in rows)
        for path, file in zip(paths, files, strict=True):
            file.close()
            if not path.stat().st_size:
                path.unlink()
        return folder
