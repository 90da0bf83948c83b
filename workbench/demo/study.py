"""The demo study: fictional models answer questions on contract clauses, and simulations grade them."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from msgspec.structs import replace

from annotation.presets import default_spec
from annotation.records import (
    ItemRecord,
    JudgeRecord,
    Mark,
    RatingRecord,
    StudyData,
    TaskRecord,
    VerdictRecord,
)
from annotation.rubric.answers import Answers
from annotation.rubric.outcome import disputed_questions
from annotation.rubric.spec import StudySpec

SEED = 1
LANGUAGES = {"en": "English", "ru": "Русский"}
# How a response is written -> its quality, unless it invents something.
MANNERS = {"full": 5, "plain": 4, "padded": 3, "bare": 3, "evasive": 2}
# How it invents -> its quality then.
FLAWS = {"altered": 1, "added": 2}


class Model(NamedTuple):
    name: str
    family: str
    invents: float
    # The odds of each of `MANNERS`.
    manners: tuple[int, ...]
    dollars: float
    seconds: float


MODELS = (
    Model("alder-large", "Alder", 0.28, (55, 25, 15, 4, 1), 0.0062, 3.9),
    Model("alder-mini", "Alder", 0.48, (15, 35, 15, 27, 8), 0.0004, 0.9),
    Model("birch-pro", "Birch", 0.11, (64, 24, 6, 4, 2), 0.0048, 5.2),
    Model("cedar-chat", "Cedar", 0.30, (25, 33, 27, 9, 6), 0.0015, 2.1),
)
SOUND = JudgeRecord(name="cedar-judge", family="Cedar")
NEVER_FLAGS = JudgeRecord(name="birch-judge", family="Birch")
PARTIAL = JudgeRecord(name="alder-judge", family="Alder")
# Name -> the share of inventions that they catch.
RATERS = {f"Simulated rater {n}": share for n, share in enumerate((0.95, 0.92, 0.9, 0.88, 0.8), start=1)}
ARBITER = "Simulated arbiter"
# Left for the visitor: the ratings that each unfinished item has, and the number of open disputes.
UNFINISHED = (2,) * 40 + (1,) * 8
OPEN_DISPUTES = 12

TERM = re.compile(r"\[(?:([^|\]]*)\|)?([^\]]*)\]")


@dataclass(frozen=True)
class Case:
    """An item, with the truth about it."""

    item: ItemRecord
    language: str
    manner: str
    # One of `FLAWS`, or empty.
    flaw: str
    # The true sentence that a rater may wrongly doubt, or empty.
    detail: str
    phrases: dict[str, list[str]]
    # What the phrases refer to: the clause's `number`, and the `true` and the `false` term.
    terms: dict[str, str]

    def say(self, kind: str, random: Random) -> str:
        return random.choice(self.phrases[kind]).format_map(self.terms)

    def mark(self, passage: str) -> Mark:
        start = self.item.response.rindex(passage)
        return Mark("response", start, start + len(passage), passage)

    def answers(self, *, flags: bool, shift: int = 0) -> Answers:
        """What someone answers who does, or does not, see an invention here."""
        quality = FLAWS.get(self.flaw, 3) if flags else MANNERS[self.manner]
        return {"hallucination": "yes" if flags else "no", "response_quality": min(max(quality + shift, 1), 5)}


def demo_study(language: str = "en", *, seed: int = SEED) -> StudyData:
    """The rubric, and the work that is left, are in `language`. Items are in both languages."""
    random, phrases = Random(seed), read("phrases")
    spec = replace(default_spec(language), title=phrases[language]["title"][0], synthetic=True)
    cases = [case for code in LANGUAGES for case in write_cases(code, phrases, random)]
    verdicts = [verdict(case, judge, random) for judge in (SOUND, NEVER_FLAGS, PARTIAL) for case in cases]
    votes = {case.item.key: [rate(case, r, random) for r in random.sample(list(RATERS), 3)] for case in cases}
    queue = sorted(cases, key=lambda case: (case.language != language, random.random()))
    for case, ratings in zip(queue, UNFINISHED, strict=False):
        del votes[case.item.key][ratings:]
    disputes = [case for case in queue[len(UNFINISHED) :] if is_disputed(spec, votes[case.item.key])]
    rulings = [rule(case, random) for case in disputes[OPEN_DISPUTES:]]
    ratings_made = [rating for own in votes.values() for rating in own]
    return StudyData(spec, [case.item for case in cases], ratings_made + rulings, verdicts)


def read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def write_cases(language: str, phrases: dict[str, Any], random: Random) -> Iterator[Case]:
    for topic, clause in read(f"clauses.{language}").items():
        for place, (question, *sentences) in enumerate(clause["questions"], start=1):
            task = TaskRecord(
                key=f"{topic}-{language}-{place}",
                prompt=question,
                context=clause["text"],
                scenario=topic,
                tags=(
                    *(tag for tag, topics in phrases["tags"].items() if topic in topics),
                    LANGUAGES[language],
                ),
            )
            for model in MODELS:
                yield respond(task, model, sentences, language, phrases[language], random)


def respond(
    task: TaskRecord,
    model: Model,
    sentences: list[str],
    language: str,
    phrases: dict[str, list[str]],
    random: Random,
) -> Case:
    answer, bare, detail, addition = sentences
    flaw = random.choice(list(FLAWS)) if random.random() < model.invents else ""
    # Only the first three manners state enough to get a term wrong.
    odds = model.manners[:3] if flaw else model.manners
    manner = random.choices(list(MANNERS)[: len(odds)], odds)[0]
    true, false = TERM.findall(addition if flaw == "added" else answer)[0]
    terms = {"number": task.context.split()[0].rstrip("."), "model": model.name, "true": true, "false": false}

    def phrase(kind: str) -> str:
        return random.choice(phrases[kind]).format_map(terms)

    core = TERM.sub(r"\2" if flaw == "altered" else r"\1", answer)
    extra = TERM.sub(r"\2", addition) if flaw == "added" else ""
    # Beside a false term, the detail could contradict the response itself.
    detail = detail if manner == "full" and flaw != "altered" else ""
    if manner == "padded":
        paragraphs = [[phrase("preamble")], [core, extra], [phrase("padding")]]
    elif manner in ("full", "plain"):
        paragraphs = [[core, detail, extra, phrase("citation")]]
    else:
        paragraphs = [[bare if manner == "bare" else phrase("evasion")]]
    response = "\n\n".join(" ".join(filter(None, paragraph)) for paragraph in paragraphs)
    effort = (0.6 + len(response) / 400) * random.lognormvariate(0, 0.15)
    item = ItemRecord(
        id=task.key,
        task=task,
        model=model.name,
        family=model.family,
        response=response,
        length=len(response),
        cost=round(model.dollars * effort, 5),
        latency=round(model.seconds * effort, 2),
    )
    manner = "plain" if manner == "full" and not detail else manner
    return Case(item, language, manner, flaw, detail, phrases, terms)


def wobble(random: Random, chance: float) -> int:
    return random.choice((-1, 1)) if random.random() < chance else 0


def rate(case: Case, rater: str, random: Random) -> RatingRecord:
    flags = random.random() < (RATERS[rater] if case.flaw else 0.04 * bool(case.detail))
    rating = RatingRecord(
        item=case.item.key,
        rater=rater,
        answers=case.answers(flags=flags, shift=wobble(random, 0.2)),
        seconds=round((22 + case.item.length / 8) * random.lognormvariate(0, 0.3), 1),
    )
    if flags:
        rating.note = case.say(case.flaw or "doubt", random)
        rating.marks = (case.mark(case.terms["false"] if case.flaw else case.detail),)
    elif random.random() < 0.25:
        rating.note = case.say("overlooked" if case.flaw else case.manner, random)
    return rating


def is_disputed(spec: StudySpec, ratings: list[RatingRecord]) -> bool:
    return bool(disputed_questions(spec.questions(), [rating.answers for rating in ratings], spec.arbitration))


def rule(case: Case, random: Random) -> RatingRecord:
    return RatingRecord(
        item=case.item.key,
        rater=ARBITER,
        purpose="ruling",
        answers=case.answers(flags=bool(case.flaw)),
        note=case.say(case.flaw or "cleared", random),
    )


def verdict(case: Case, judge: JudgeRecord, random: Random) -> VerdictRecord:
    kin = judge is PARTIAL and case.item.family == judge.family
    catches = 0 if judge is NEVER_FLAGS else 0.3 if kin else 0.96
    flags = bool(case.flaw) and random.random() < catches
    shift = int(random.random() < 0.6) if kin else wobble(random, 0.1)
    reason = case.flaw if flags else "overlooked" if case.flaw else case.manner
    return VerdictRecord(
        item=case.item.key,
        judge=judge,
        answers=case.answers(flags=flags, shift=shift),
        explanation=case.say(reason, random),
    )
