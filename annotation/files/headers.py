"""The columns of each table, and what people call them in English and Russian."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from django.utils.translation import gettext_lazy

Kind = Literal["responses", "tasks", "ratings", "verdicts", "samples"]

KEY_FIELDS = {
    "id": "item_id response_id sample_id case_id example_id uid no nr ид идентификатор номер № №_п/п",
    "model": "model_name model_id model_used ai_model llm модель название_модели нейросеть",
}
RESPONSE_FIELDS = {
    "task_id": "question_id question_no question_number prompt_id query_id q_id qid q_no "
    "task_no task_number task_№ question_№ id_задания номер_задания №_задания "
    "номер_задачи №_задачи id_вопроса номер_вопроса №_вопроса",
    "prompt": "question query instruction input input_text user_input user_message вопрос запрос промпт "
    "задание текст_вопроса",
    "context": "document passage excerpt clause relevant_clause contract_text контекст документ текст_договора "
    "фрагмент_договора пункт_договора фабула фабула_дела "
    "retrieved_passages retrieved_context contract_excerpt",
    "reference": "reference_answer gold_answer expected_answer expected_output correct_answer ground_truth "
    "ideal_answer right_answer target эталон эталонный_ответ правильный_ответ верный_ответ идеальный_ответ "
    "ожидаемый_ответ образцовый_ответ reference_response expected_response gold_response ideal_response "
    "answer_key",
    "response": "answer output completion generation prediction model_response model_answer model_output "
    "response_text answer_text ai_answer ai_response llm_answer llm_response ответ ответ_модели "
    "ответ_нейросети ответ_ии текст_ответа output_text reply bot_reply",
    "messages": "conversation conversations диалог сообщения",
    "family": "model_family семейство",
    "checklist": "checks чек_лист чеклист",
    "check_weight": "weight вес вес_пункта вес_критерия",
    "scenario_group_id": "",
    "split": "часть_набора",
    "tags": "tag теги тег",
    "cost": "",
    "latency": "",
    "model_a": "model_1 модель_а модель_a модель_1",
    "response_a": "answer_a output_a response_1 answer_1 ответ_а ответ_a ответ_1",
    "family_a": "",
    "model_b": "model_2 модель_б модель_b модель_в модель_2",
    "response_b": "answer_b output_b response_2 answer_2 ответ_б ответ_b ответ_в ответ_2",
    "family_b": "",
    "failure": "",
    "purpose": "",
    "sent_to_rater": "",
    "sent_to_arbiter": "",
    "expected": "",
    "explanation": "",
    "metadata": "",
}
# Said of people and of judges alike.
GRADER = "grader evaluator оценщик"
RATING_FIELDS = {
    "rater": "rater_id rater_name rated_by reviewed_by graded_by labeled_by annotator annotator_id reviewer "
    "expert labeler lawyer эксперт разметчик асессор аннотатор юрист проверяющий проверяющий_юрист "
    "фио_эксперта фио_юриста " + GRADER,
    "note": "notes comment comments remarks заметка заметки комментарий комментарии примечание замечания",
    **dict.fromkeys(("purpose", "flagged", "marks", "seconds", "order", "cause", "unblinded"), ""),
    **dict.fromkeys(("rubric_version", "submitted_at"), ""),
}
VERDICT_FIELDS = {
    "judge": f"judge_name judge_model судья {GRADER}",
    "judge_family": "семейство_судьи",
    "version": "judge_version версия",
    "explanation": "reasoning rationale reason объяснение обоснование пояснение",
    **dict.fromkeys(("status", "repeat", "order", "panel"), ""),
}
SAMPLE_FIELDS = {"sample": "выборка", "probability": "вероятность", "selected": ""}
# Other names of the default rubric's criteria.
CRITERIA = {
    "hallucination": "hallucinations hallucinated has_hallucination is_hallucination галлюцинация "
    "галлюцинации наличие_галлюцинаций есть_галлюцинации есть_галлюцинация",
    "response_quality": "quality answer_quality overall_quality качество качество_ответа оценка_качества "
    "общее_качество",
}
# The fields that people map by hand, as a page calls them.
TITLES = {
    "id": gettext_lazy("Item id"),
    "prompt": gettext_lazy("Prompt"),
    "response": gettext_lazy("Response"),
    "model": gettext_lazy("Model"),
    "context": gettext_lazy("Context"),
    "reference": gettext_lazy("Reference answer"),
    "checklist": gettext_lazy("The task’s checklist"),
    "check_weight": gettext_lazy("The weight of the row’s check"),
    "messages": gettext_lazy("Chat messages"),
    "task_id": gettext_lazy("Task id"),
    "scenario_group_id": gettext_lazy("Scenario"),
    "family": gettext_lazy("Family"),
    "split": gettext_lazy("Split"),
    "tags": gettext_lazy("Tags"),
    "cost": gettext_lazy("Cost"),
    "latency": gettext_lazy("Latency"),
    "model_a": gettext_lazy("Model A of a pair"),
    "response_a": gettext_lazy("Response A of a pair"),
    "model_b": gettext_lazy("Model B of a pair"),
    "response_b": gettext_lazy("Response B of a pair"),
    "purpose": gettext_lazy("Purpose: practice, gold or ruling"),
    "rater": gettext_lazy("Rater"),
    "note": gettext_lazy("Note"),
    "judge": gettext_lazy("Judge"),
    "judge_family": gettext_lazy("The judge’s family"),
    "version": gettext_lazy("The judge’s version"),
    "explanation": gettext_lazy("Explanation"),
    "sample": gettext_lazy("Sample"),
    "probability": gettext_lazy("Probability of selection"),
}

_FILE_NAMES: dict[str, Kind] = {
    **{"responses": "responses", "tasks": "tasks", "ratings": "ratings", "verdicts": "verdicts"},
    **{"samples": "samples", "ответы": "responses", "задания": "tasks", "оценки": "ratings"},
    **{"вердикты": "verdicts", "выборки": "samples"},
}


def spellings(*tables: dict[str, str]) -> dict[str, str]:
    """Every normal name in these tables -> its field."""
    return {
        normal(name): field
        for table in tables
        for field, others in table.items()
        for name in (field, *others.split())
    }


@lru_cache(maxsize=4096)
def normal(header: str) -> str:
    """One spelling of a header: ` Response  Quality` is `response_quality`."""
    header = "numero" if header.strip() == "#" else re.sub("№|(?<= )#$", " numero ", header.strip())
    folded = unicodedata.normalize("NFKC", header).casefold().replace("ё", "е")
    return "_".join(re.findall(r"[^\W_]+", folded))


def words_of(header: str) -> set[str]:
    return set(normal(header).split("_"))


def split_header(column: str, names: dict[str, str]) -> tuple[str, str]:
    """The field whose name starts or ends a header, and the rest of the header. The longest name wins."""
    words = list(re.finditer(r"[^\W_]+", column[:200]))
    for size in range(len(words) - 1, 0, -1):
        start, end = words[-size].start(), words[size - 1].end()
        for name, rest in ((column[:end], column[end:]), (column[start:], column[:start])):
            if field := names.get(normal(name)):
                return field, beside(rest)
    return "", ""


def beside(part: str) -> str:
    """A part of a header, without the marks that set it off."""
    bare = part.strip(" _-.,;:?!*|/()[]—–\n")
    return bare + ")" * (bare.count("(") > bare.count(")"))


# `Point 2`, and `Met? 2`.
NUMBERED_CHECK = re.compile(
    r"\b(?:check|criterion|point|item|requirement|met|result|пункт|критерий|выполнен|оценка)[\W_]{0,3}([1-9]\d?)(?!\d)",
    re.IGNORECASE,
)
# The texts by which a table of answers may point to its items.
QUOTED = ("prompt", "response", "response_a", "response_b")
RESPONSE_NAMES = spellings({"response": RESPONSE_FIELDS["response"]})
KNOWN = set(spellings(KEY_FIELDS, RESPONSE_FIELDS, RATING_FIELDS, VERDICT_FIELDS, SAMPLE_FIELDS, CRITERIA))
# As often an answer as a header, so it cannot tell which row is the header.
KNOWN.remove("no")

# What a header in people's own words is built around: `Client question`, `Ответ GigaChat`.
PROMPT_WORDS = {"question", "query", "prompt", "вопрос", "запрос", "промпт", "задание"}
RESPONSE_WORDS = {"answer", "response", "output", "ответ"}
TEXT_WORDS = PROMPT_WORDS | RESPONSE_WORDS


def named_kind(stem: str) -> tuple[Kind | None, str]:
    """The table that a file's or sheet's name starts with, and the rest: `responses-alpha`."""
    first, *rest = re.split(r"[\W_]+", stem.strip(), maxsplit=1)
    kind = _FILE_NAMES.get(first.casefold())
    return (kind, "".join(rest)) if kind else (None, stem)
