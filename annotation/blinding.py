"""The blind view: all that a rater, an arbiter or an LLM judge may see of a study and its items.

It is an allow-list. A field that is not named here reaches none of them.
"""

import json
from functools import lru_cache, partial

import msgspec
from django.utils.crypto import salted_hmac
from msgspec import Struct
from msgspec.structs import replace

from annotation.masking import Masked, Masker
from annotation.models import Item, Study, Task
from annotation.rubric.kinds import AnyCriterion, Check, Checklist, Choice, Question, Scale
from annotation.rubric.spec import Blinding, StudySpec
from annotation.thinking import answer_start

# What `blind_item` reads: pass it to `select_related`.
TEXTS = ("response", "task__context")
# A text this long is likely a document that many items share, and worth remembering.
LONG = 5000


class BlindItem(Struct, frozen=True):
    """Masked texts. `responses` has one text, or a pair's two in the order shown."""

    prompt: str
    context: str
    reference: str
    checks: tuple[Check, ...]
    responses: tuple[str, ...]


class Turn(Struct, forbid_unknown_fields=True):
    """One of a chat's."""

    role: str
    content: str

    @property
    def is_the_models(self) -> bool:
        """Its earlier replies and its system prompt can name it, just as a response can."""
        return self.role in ("assistant", "system")


def masker_of(study: Study) -> Masker:
    spec = study.spec
    families = {*study.model_names.values(), *spec.families.values()}
    return masker_for(spec.blinding, frozenset(study.model_names), frozenset(families))


@lru_cache(32)
def masker_for(own: Blinding, models: frozenset[str], families: frozenset[str]) -> Masker:
    return Masker(terms=own.terms, domains=own.domains, keep=own.keep, models=models, families=families)


@lru_cache(32)
def masked_document(masker: Masker, text: str) -> Masked:
    return masker.mask(text)


def masked(masker: Masker, text: str) -> Masked:
    if not text:
        return Masked("")
    return masked_document(masker, text) if len(text) > LONG else masker.mask(text)


@lru_cache(4096)
def wording(masker: Masker, text: str, *, strict: bool = True) -> str:
    """Mask what people wrote about the study, where any model's name would be a clue."""
    return masker.mask(text, strict=strict).text


def remark(study: Study, task: Task, text: str) -> str:
    """Mask a note or an explanation, in which a party to the task stays readable."""
    masker = masker_of(study)
    return masker.mask(text, strict=True, task=partial(task_text, masker, task)).text


def blind_item(study: Study, item: Item, *, swapped: bool = False) -> BlindItem:
    masker, task = masker_of(study), item.task
    return BlindItem(
        prompt=masked_prompt(study, task),
        context=masked(masker, task.context.text if task.context else "").text,
        reference=masked(masker, task.reference).text,
        checks=tuple(blind_check(masker, check) for check in task.checks),
        responses=tuple(view.text for view in masked_responses(study, item, swapped=swapped)),
    )


def turns_of(prompt: str) -> list[Turn]:
    """A prompt that is no chat has none."""
    try:
        return msgspec.json.decode(prompt, type=list[Turn]) if prompt.lstrip().startswith("[") else []
    except (msgspec.DecodeError, RecursionError):
        return []


def masked_prompt(study: Study, task: Task) -> str:
    masker = masker_of(study)
    if not (turns := turns_of(task.prompt)):
        return masked(masker, task.prompt).text
    views = [
        masked_reply(study, task, t.content) if t.is_the_models else masked(masker, t.content) for t in turns
    ]
    chat = [
        {"role": wording(masker, turn.role), "content": view.text}
        for turn, view in zip(turns, views, strict=True)
    ]
    return json.dumps(chat, ensure_ascii=False)


def responses_of(item: Item, *, swapped: bool) -> list[tuple[str, str]]:
    """The field and stored text of each response, in the order shown. Not masked."""
    pair = [("response", item.response.text), ("response_b", item.response.text_b)]
    return pair[:1] if not item.model_b else pair[::-1] if swapped else pair


def masked_responses(study: Study, item: Item, *, swapped: bool) -> list[Masked]:
    return [masked_reply(study, item.task, text) for _field, text in responses_of(item, swapped=swapped)]


def masked_reply(study: Study, task: Task, text: str) -> Masked:
    masker, start = masker_of(study), shown_from(study, task, text)
    return masker.mask(text[start:], task=partial(task_text, masker, task)).after(start)


def shown_from(study: Study, task: Task, reply: str) -> int:
    """Thinking is left out without a mask, since only some models write it."""
    if study.spec.blinding.thinking or not answer_start(reply, ""):
        return 0
    # A chat's earlier replies may have thinking too, and do not ask for it.
    turns = turns_of(task.prompt)
    asking = [turn.content for turn in turns if turn.role != "assistant"] if turns else [task.prompt]
    return answer_start(reply, "\n".join(asking))


def task_text(masker: Masker, task: Task) -> list[str]:
    """All that brings a name up. One that is masked there, as in «Ты — ГигаЧат», does not count."""
    return [masked(masker, text).text for text in (*asked(task), task.context.text if task.context else "")]


def asked(task: Task) -> list[str]:
    """A task's texts that no model wrote or was set up with, less its context."""
    turns = turns_of(task.prompt)
    prompts = [turn.content for turn in turns if not turn.is_the_models] if turns else [task.prompt]
    return [*prompts, task.reference, *(text for check in task.checks for text in (check.text, *check.any_of))]


def blind_spec(study: Study) -> StudySpec:
    """The title, guidelines and rubric, masked. Every other setting has its default."""
    masker, spec = masker_of(study), study.spec
    return StudySpec(
        title=wording(masker, spec.title),
        guidelines=wording(masker, spec.guidelines),
        synthetic=spec.synthetic,
        criteria=tuple(blind_criterion(masker, criterion) for criterion in spec.criteria),
    )


def blind_questions(study: Study, task: Task) -> list[Question]:
    return blind_spec(study).questions([blind_check(masker_of(study), check) for check in task.checks])


def renamed(study: Study, question: Question) -> Question:
    """The same question, with a stand-in for a key, a check's id or a value that names a model."""

    def blind(key: str) -> str:
        return key if wording(masker, key) == key else "q" + salted_hmac(study.code, key).hexdigest()[:12]

    masker, criterion, check = masker_of(study), question.criterion, question.check
    if isinstance(criterion, Scale | Choice):
        values = {value: blind(value) if isinstance(value, str) else value for value in criterion.options}
        if any(value != shown for value, shown in values.items()):
            criterion = replace(
                criterion,
                values=tuple(values.values()),
                labels={str(shown): wording(masker, criterion.label(value)) for value, shown in values.items()},
                descriptions=tuple(map(criterion.description, values)),
            )
    if criterion is question.criterion and wording(masker, question.field) == question.field:
        return question
    criterion = replace(criterion, key=blind(criterion.key), title=criterion.name)
    check = replace(check, id=blind(check.id)) if check else None
    return Question(f"{criterion.key}.{check.id}" if check else criterion.key, criterion, check)


def blind_criterion(masker: Masker, criterion: AnyCriterion) -> AnyCriterion:
    if isinstance(criterion, Checklist):
        criterion = replace(criterion, checks=tuple(blind_check(masker, check) for check in criterion.checks))
    # With no title, the key itself is shown.
    name = wording(masker, criterion.name)
    return replace(
        criterion,
        title=criterion.title if name == criterion.name else name,
        question=wording(masker, criterion.question),
        labels={value: wording(masker, label) for value, label in criterion.labels.items()},
        descriptions={
            str(value): wording(masker, text)
            for value in criterion.options
            if (text := criterion.description(value))
        },
    )


def blind_check(masker: Masker, check: Check) -> Check:
    text, *any_of = (wording(masker, text, strict=False) for text in (check.text, *check.any_of))
    return replace(check, text=text, any_of=tuple(any_of))
