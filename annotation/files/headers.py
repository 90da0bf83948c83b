"""The columns of each table, and what people call them in English and Russian."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Kind = Literal["responses", "tasks", "ratings", "verdicts", "samples"]

KEY_FIELDS = {
    "id": "item_id response_id sample_id case_id example_id uid ид идентификатор номер № №_п/п",
    "model": "model_name model_id модель название_модели",
}
RESPONSE_FIELDS = {
    "task_id": "question_id prompt_id id_задания номер_задания id_вопроса номер_вопроса",
    "prompt": "question query instruction input user_input вопрос запрос промпт задание текст_вопроса",
    "context": "document контекст документ",
    "reference": "reference_answer gold_answer expected_answer expected_output correct_answer ground_truth "
    "target эталон эталонный_ответ правильный_ответ",
    "response": "answer output completion generation prediction model_response model_answer model_output "
    "ответ ответ_модели текст_ответа",
    "messages": "conversation conversations диалог сообщения",
    "family": "model_family семейство",
    "checklist": "checks чек_лист чеклист",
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
    "expected": "",
    "explanation": "",
    "metadata": "",
}
RATING_FIELDS = {
    "rater": "rater_id rater_name annotator annotator_id reviewer expert labeler эксперт оценщик разметчик "
    "асессор аннотатор",
    "note": "notes comment comments заметка заметки комментарий комментарии примечание",
    **dict.fromkeys(("purpose", "flagged", "marks", "seconds", "order", "cause", "unblinded"), ""),
    **dict.fromkeys(("rubric_version", "submitted_at"), ""),
}
VERDICT_FIELDS = {
    "judge": "judge_name judge_model grader судья",
    "judge_family": "семейство_судьи",
    "version": "judge_version версия",
    "explanation": "reasoning rationale reason объяснение обоснование пояснение",
    **dict.fromkeys(("status", "repeat", "order", "panel"), ""),
}
SAMPLE_FIELDS = {"sample": "выборка", "probability": "вероятность", "selected": ""}
# Other names of the default rubric's criteria.
CRITERIA = {
    "hallucination": "hallucinations hallucinated галлюцинация галлюцинации",
    "response_quality": "quality качество качество_ответа",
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
    folded = unicodedata.normalize("NFKC", header.replace("№", " numero ")).casefold().replace("ё", "е")
    return "_".join(re.findall(r"[^\W_]+", folded))


KNOWN = set(spellings(KEY_FIELDS, RESPONSE_FIELDS, RATING_FIELDS, VERDICT_FIELDS, SAMPLE_FIELDS, CRITERIA))


def named_kind(stem: str) -> tuple[Kind | None, str]:
    """The table that a file's or sheet's name starts with, and the rest: `responses-alpha`."""
    first, *rest = re.split(r"[\W_]+", stem.strip(), maxsplit=1)
    kind = _FILE_NAMES.get(first.casefold())
    return (kind, "".join(rest)) if kind else (None, stem)
