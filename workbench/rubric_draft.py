"""A rubric as it stands in the editor: all text, perhaps unfinished. `finish` turns it into settings."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any, Literal, cast, get_args

import msgspec
from django.utils.translation import gettext as _
from msgspec import Struct

from annotation.errors import InputError
from annotation.rubric.kinds import AnyCriterion, Binary, Checklist, Preference
from annotation.rubric.scores import Composite, Mean, PassAtK, Score
from annotation.rubric.spec import RESERVED_KEYS, StudySpec

Kind = Literal["binary", "scale", "choice", "checklist", "preference"]
ScoreKind = Literal["all_pass", "weighted_share", "pass_rate", "pass_at_k", "composite", "mean"]
FIRST_ANSWERS = {
    "binary": ("yes", "no"),
    "scale": ("1", "2", "3", "4", "5"),
    "choice": ("", ""),
    "checklist": ("pass", "fail"),
    "preference": ("a", "b", "tie"),
}


class AnswerDraft(Struct):
    value: str = ""
    label: str = ""
    description: str = ""


class CheckDraft(Struct):
    id: str = ""
    text: str = ""
    weight: str = "1"
    any_of: str = ""
    forbidden: bool = False


class CriterionDraft(Struct):
    kind: Kind
    key: str = ""
    title: str = ""
    question: str = ""
    critical: Literal["", "yes", "no"] = ""
    answers: list[AnswerDraft] = []
    checks: list[CheckDraft] = []
    from_reference: bool = False

    @property
    def has_own_values(self) -> bool:
        return self.kind in ("scale", "choice")

    @property
    def rows(self) -> list[tuple[AnswerDraft, Any]]:
        """Each answer, and what it is shown as unless it is reworded."""
        usual = Binary.default_labels | Checklist.default_labels | Preference.default_labels
        return [(answer, usual.get(answer.value)) for answer in self.answers]


class PartDraft(Struct):
    key: str = ""
    weight: str = "1"


class ScoreDraft(Struct):
    kind: ScoreKind
    key: str = ""
    title: str = ""
    requires: str = ""
    k: str = "1"
    parts: list[PartDraft] = []
    every_task: bool = False
    average_raters: bool = False

    @property
    def has_many_parts(self) -> bool:
        return self.kind in ("composite", "mean")


class Draft(Struct):
    # The rubric version that the editor was opened on.
    version: int
    guidelines: str = ""
    criteria: list[CriterionDraft] = []
    scores: list[ScoreDraft] = []


def draft_of(spec: StudySpec, version: int) -> Draft:
    criteria = [criterion_draft(criterion) for criterion in spec.criteria]
    return Draft(version, spec.guidelines, criteria, [score_draft(score) for score in spec.scores])


def criterion_draft(c: AnyCriterion) -> CriterionDraft:
    answers = [AnswerDraft(str(v), c.labels.get(str(v), ""), c.description(v)) for v in c.options]
    checks = [
        CheckDraft(check.id, check.text, figure(check.weight), "\n".join(check.any_of), check.forbidden)
        for check in (c.checks if isinstance(c, Checklist) else ())
    ]
    draft = CriterionDraft(cast(Kind, c.kind), c.key, c.title, c.question, answers=answers, checks=checks)
    if isinstance(c, Binary):
        draft.critical = c.critical
    draft.from_reference = isinstance(c, Checklist) and c.from_reference
    return draft


def score_draft(score: Score) -> ScoreDraft:
    weights = score.weights if isinstance(score, Composite) else dict.fromkeys(score.sources, 1)
    parts = [PartDraft(key, figure(weight)) for key, weight in weights.items()]
    k = score.k if isinstance(score, PassAtK) else 1
    draft = ScoreDraft(cast(ScoreKind, score.kind), score.key, score.title, score.requires, str(k), parts)
    draft.every_task, draft.average_raters = (
        score.every_task,
        isinstance(score, Composite) and score.average_raters,
    )
    return draft


def figure(number: float) -> str:
    return str(number).removesuffix(".0")


def posted(fields: Mapping[str, Any]) -> Draft:
    """Read inputs that are named by their path, such as `criteria.0.answers.2.label`."""
    tree: dict[str, Any] = {}
    try:
        for name in fields:
            *path, last = name.split(".", 5)
            branch = tree
            for step in path:
                branch = branch.setdefault(step, {})
            branch[last] = fields[name].replace("\r\n", "\n").replace("\0", "").strip()
        return msgspec.convert(with_lists(tree), Draft, strict=False)
    except (msgspec.ValidationError, AttributeError, TypeError):
        raise InputError(_("The form arrived damaged. Open the page again.")) from None


def with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    branches = {name: with_lists(branch) for name, branch in tree.items()}
    return list(branches.values()) if branches and all(map(str.isdigit, branches)) else branches


def edit(draft: Draft, action: str) -> None:
    """Apply a button: `add criteria scale`, `add criteria.0.checks`, `remove scores.1`, `up criteria.2`."""
    lists: dict[str, list[Any]] = {"criteria": draft.criteria, "scores": draft.scores}
    for n, criterion in enumerate(draft.criteria):
        lists |= {f"criteria.{n}.answers": criterion.answers, f"criteria.{n}.checks": criterion.checks}
    lists |= {f"scores.{n}.parts": score.parts for n, score in enumerate(draft.scores)}
    places = {f"{path}.{n}": (rows, n) for path, rows in lists.items() for n in range(len(rows))}
    blanks = {"answers": AnswerDraft, "checks": CheckDraft, "parts": PartDraft}
    words: list[Any] = action.split()
    match words:
        case ["add", "criteria", kind] if kind in FIRST_ANSWERS:
            draft.criteria.append(new_criterion(kind))
        case ["add", "scores", kind] if kind in get_args(ScoreKind):
            draft.scores.append(ScoreDraft(kind, parts=[PartDraft()]))
        case ["add", path] if path in lists and "." in path:
            lists[path].append(blanks[path.rpartition(".")[2]]())
        case ["remove", path] if path in places:
            rows, n = places[path]
            del rows[n]
        case ["up", path] if path in places:
            rows, n = places[path]
            rows.insert(max(n - 1, 0), rows.pop(n))


def new_criterion(kind: Kind) -> CriterionDraft:
    answers = [AnswerDraft(value) for value in FIRST_ANSWERS[kind]]
    return CriterionDraft(kind, answers=answers, checks=[CheckDraft()] if kind == "checklist" else [])


def name_parts(draft: Draft) -> None:
    """Give every titled criterion and score a key, and every check an id, that stays through rewording."""
    named: list[CriterionDraft | ScoreDraft] = [*draft.criteria, *draft.scores]
    for part in named:
        if part.title and not part.key:
            part.key = free_key(part.title, {*RESERVED_KEYS, *(other.key.casefold() for other in named)})
    for criterion in draft.criteria:
        for check in criterion.checks:
            if check.text and not check.id:
                check.id = free_key(" ".join(check.text.split()[:4]), {other.id for other in criterion.checks})


def free_key(title: str, taken: Collection[str]) -> str:
    stem = "_".join(re.findall(r"[^\W_]+", title.casefold()))[:60] or "question"
    keys = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(key for key in keys if key not in taken)


def finish(draft: Draft, old: StudySpec) -> dict[str, Any]:
    """The changes for `change_settings`. Raises InputError with every part that is unfinished."""
    name_parts(draft)
    before = {criterion.key: criterion for criterion in old.criteria}
    problems = [] if draft.criteria else [_("Add at least one criterion.")]
    built: dict[str, list[Any]] = {"criteria": [], "scores": []}
    named: list[CriterionDraft | ScoreDraft] = [*draft.criteria, *draft.scores]
    for part in named:
        try:
            check_key(part.key)
            if isinstance(part, CriterionDraft):
                built["criteria"].append(finish_criterion(part, before.get(part.key)))
            else:
                built["scores"].append(finish_score(part, [criterion.key for criterion in draft.criteria]))
        except (InputError, msgspec.ValidationError) as error:
            new = _("New criterion") if isinstance(part, CriterionDraft) else _("New score")
            problems.append(f"{part.title or part.key or new}: {error}")
    if problems:
        raise InputError(*problems)
    same = draft.guidelines == old.guidelines.strip()
    return built | {"guidelines": old.guidelines if same else draft.guidelines}


def check_key(key: str) -> None:
    if not key:
        raise InputError(_("give it a title."))
    if not re.fullmatch(r"\w[\w-]{0,79}", key):
        raise InputError(_("a column name is one word of letters, digits, hyphens and underscores."))


def finish_criterion(draft: CriterionDraft, old: AnyCriterion | None) -> AnyCriterion:
    # Settings can spell one criterion in several ways, and an untouched one must not look reworded.
    if old and draft == criterion_draft(old):
        return old
    answers = [AnswerDraft(a.value or a.label, a.label, a.description) for a in draft.answers]
    if any(answer.description and not answer.value for answer in answers):
        raise InputError(_("an answer has a description but no value."))
    answers = [answer for answer in answers if answer.value]
    fields: dict[str, Any] = {
        "kind": draft.kind,
        "key": draft.key,
        "title": draft.title,
        "question": draft.question,
        "labels": {answer.value: answer.label for answer in answers if answer.label},
        "descriptions": {answer.value: answer.description for answer in answers if answer.description},
    }
    if draft.has_own_values:
        fields["values"] = values_of([answer.value for answer in answers], draft.kind, old)
        spelled = {answer.value: str(value) for answer, value in zip(answers, fields["values"], strict=True)}
        for wording in ("labels", "descriptions"):
            fields[wording] = {spelled[value]: text for value, text in fields[wording].items()}
    elif draft.kind == "checklist":
        fields["checks"] = [finish_check(check) for check in draft.checks if check.id or check.any_of]
        fields["from_reference"] = draft.from_reference
    elif draft.kind == "binary":
        if not draft.critical:
            raise InputError(_("choose which answer marks a defect."))
        fields["critical"] = draft.critical
    return msgspec.convert(fields, AnyCriterion)


def values_of(texts: list[str], kind: str, old: AnyCriterion | None) -> Iterable[Any]:
    if old and old.kind == kind and texts == [str(option) for option in old.options]:
        return old.options
    numbers = [number_of(text) for text in texts]
    return numbers if kind == "scale" and None not in numbers else texts


def number_of(text: str) -> float | None:
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    if not math.isfinite(number) or abs(number) > 1e9:
        return None
    return int(number) if number.is_integer() else number


def weight_of(text: str) -> float:
    if (weight := number_of(text or "1")) is None or weight <= 0:
        raise InputError(_("“%(value)s” is not a number above zero.") % {"value": text[:80]})
    return weight


def finish_check(check: CheckDraft) -> dict[str, Any]:
    if not check.text:
        raise InputError(_("a check has no text. Write it, or remove the check."))
    return {
        "id": check.id,
        "text": check.text,
        "weight": weight_of(check.weight),
        "forbidden": check.forbidden,
        "any_of": [line.strip() for line in check.any_of.splitlines() if line.strip()],
    }


def finish_score(draft: ScoreDraft, criteria: Collection[str]) -> Score:
    weights = {part.key: weight_of(part.weight) for part in draft.parts if part.key}
    if not weights or any(key not in criteria for key in weights):
        raise InputError(_("choose the criteria that this score is made of, or remove the score."))
    common: dict[str, Any] = {name: getattr(draft, name) for name in ("key", "title", "requires", "every_task")}
    if draft.kind == "composite":
        return Composite(weights=weights, average_raters=draft.average_raters, **common)
    if draft.kind == "mean":
        return Mean(of=tuple(weights), **common)
    k = {"k": weight_of(draft.k)} if draft.kind == "pass_at_k" else {}
    return msgspec.convert({"kind": draft.kind, "of": next(iter(weights))} | common | k, Score)
