"""Inspect AI's logs: samples as responses, and scores as verdicts."""

from collections.abc import Iterator, Sequence
from typing import IO, Any, TypeGuard

from django.utils.translation import gettext as _

from annotation.errors import InputError
from annotation.families import family_of
from annotation.files import archives, cells, chats, limits, tables, texts
from annotation.files.tables import Row, Table
from annotation.rubric.kinds import Binary, Scale

# Inspect's grades: correct, incorrect, no answer (which it scores as incorrect), and partly correct.
_GRADES = {"C": "yes", "I": "no", "N": "no", "P": "partly"}
_TASK = "inspect_task"


def is_log(document: Any) -> TypeGuard[dict[str, Any]]:
    return isinstance(document, dict) and isinstance(document.get("eval"), dict) and "version" in document


def read_archive(name: str, file: IO[bytes]) -> list[Table]:
    """A `.eval` log is a zip with a JSON file for each sample."""
    with archives.unzipped(name, file, limits.ZIP_BYTES) as archive:

        def load(member: str) -> Any:
            return texts.json_document(name, archives.unpack(archive, archive.getinfo(member)).decode())

        members = dict.fromkeys(archive.namelist())
        # A run that was interrupted has no header.
        header: Any = next(
            (load(member) for member in ("header.json", "_journal/start.json") if member in members), {}
        )
        if not is_log(header):
            raise _malformed(name)
        samples = (
            load(member) for member in members if member.startswith("samples/") and member.endswith(".json")
        )
        return read_log(name, header | {"samples": samples})


def read_log(name: str, log: dict[str, Any]) -> list[Table]:
    responses, verdicts = [], []
    try:
        for number, sample in enumerate(log.get("samples") or [], 1):
            item = _response(log["eval"], sample)
            responses.append((number, item))
            key = {column: item[column] for column in ("id", "model", _TASK)}
            verdicts += [(number, key | verdict) for verdict in _verdicts(sample)]
    except (AttributeError, IndexError, KeyError, TypeError):
        raise _malformed(name) from None
    if not responses:
        raise InputError(
            _("%(file)s holds no samples. Run the evaluation again with its samples logged.") % {"file": name}
        )
    items, scores = tables.from_objects(name, responses), tables.from_objects(name, verdicts)
    items.kind, scores.kind = "responses", "verdicts"
    scores.columns = [column for column in scores.columns if column != _TASK]
    if "partly" in scores.values("correct"):
        scores.criteria = [Scale(key="correct", values=("no", "partly", "yes"))]
    elif scores.values("correct", 1):
        scores.criteria = [Binary(key="correct", question=_("Is the response correct?"), critical="no")]
    return [items, scores] if scores.rows else [items]


def keep_tasks_apart(found: Sequence[Table]) -> None:
    """Every task numbers its samples from 1, so with several tasks an id starts with its task's name."""
    logs = [table for table in found if table.rows and _TASK in table.rows[0][1]]
    if len({cells.text(log.rows[0][1][_TASK]) for log in logs}) > 1:
        for log in logs:
            for _number, row in log.rows:
                row["id"] = f"{row.get(_TASK)}/{row.get('id')}"


def _response(run: dict[str, Any], sample: dict[str, Any]) -> Row:
    attachments = sample.get("attachments") or {}

    def resolved(content: Any) -> str:
        text = chats.content_of(content)
        return (
            attachments.get(text.removeprefix("attachment://"), text) if text[:13] == "attachment://" else text
        )

    turns = chats.turns_of(sample["input"]) or [{"role": "user", "content": sample["input"]}]
    turns = [turn | {"content": resolved(turn["content"])} for turn in turns]
    if choices := sample.get("choices"):
        turns[-1]["content"] += "\n\n" + "\n".join(f"{chr(65 + i)}) {text}" for i, text in enumerate(choices))
    output, target, epoch = sample.get("output") or {}, sample.get("target"), sample.get("epoch", 1)
    replies = output.get("choices")
    response = resolved(replies[0]["message"]["content"]) if replies else ""
    error = (sample.get("error") or {}).get("message") or output.get("error") or ""
    return {
        "id": sample["id"] if epoch == 1 else f"{sample['id']}#{epoch}",
        "task_id": f"{run['task']}/{sample['id']}",
        "prompt": turns,
        "reference": "\n".join(target) if isinstance(target, list) else target,
        "model": run["model"],
        "response": response,
        "latency": output.get("time"),
        "failure": "" if response else error[: limits.OTHER_NAME_CHARACTERS],
        "metadata": sample.get("metadata"),
        _TASK: run["task"],
    }


def _verdicts(sample: dict[str, Any]) -> Iterator[Row]:
    for scorer, score in (sample.get("scores") or {}).items():
        value = score.get("value")
        if not isinstance(value, dict):
            value = {"correct" if isinstance(value, str) and value in _GRADES else scorer: value}
        grading = (score.get("metadata") or {}).get("grading") or [{}]
        grader = grading[-1].get("model") if isinstance(grading[-1], dict) else None
        yield {key: _GRADES.get(v, v) if isinstance(v, str) else v for key, v in value.items()} | {
            "judge": scorer,
            "judge_family": family_of(grader) if grader else "",
            "explanation": score.get("explanation"),
        }


def _malformed(name: str) -> InputError:
    return InputError(_("%(file)s looks like an Inspect AI log, but is not laid out as one.") % {"file": name})
