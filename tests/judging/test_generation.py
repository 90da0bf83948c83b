import json

import pytest
from msgspec.structs import replace

from annotation.errors import Conflict, InputError
from annotation.models import Item
from annotation.rubric.kinds import Check
from judging import runs
from judging.generation import open_generation, tasks_of
from judging.loading import load_study
from tests.factories import make_item, make_study
from tests.judges import finish, make_connection, work
from tests.provider import completion, error

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "cost": 0.002}


def collect(study, connection, tasks=None, model="qwen3-8b", **fields):
    tasks = tasks_of(study) if tasks is None else tasks
    return open_generation(study, tasks, connection=connection, model=model, user=None, **fields)


def items_of(study, model="qwen3-8b"):
    study.refresh_from_db()
    return {item.id: item for item in load_study(study, texts=True).items if item.model == model}


def test_responses_become_items_with_their_task_cost_and_latency(provider, connection):
    task = {"context": "A clause. " * 50, "reference": "HIDDEN", "checks": (Check(id="a", text="HIDDEN"),)}
    tasks = [make_item(n, task=task | {"tags": ("tax",)}, metadata={"source": "exam"}) for n in range(2)]
    provider.answer = lambda r: completion(f"<think>Hm.</think>\nOn {r.prompt[-11:]}", usage=USAGE)
    study = make_study(0)
    run = finish(collect(study, connection, tasks, repeats=3, system_prompt="Be brief."))

    items = items_of(study)
    assert (run.state, len(provider.requests)) == ("done", 6)
    assert list(items) == ["item-0", "item-0#2", "item-0#3", "item-1", "item-1#2", "item-1#3"]
    item = items["item-1#2"]
    assert (item.response, item.task, item.metadata) == ("On Question 1?", tasks[1].task, {"source": "exam"})
    assert (item.cost, item.latency > 0, item.family) == (0.002, True, "Alibaba")
    assert provider.requests[0].body["messages"][0] == {"role": "system", "content": "Be brief."}
    assert "HIDDEN" not in str([request.body for request in provider.requests])


def test_a_failed_generation_is_an_item_that_nobody_rates_until_a_retry_replaces_it(provider, connection):
    study = make_study(4)
    replies = [completion("Yes."), completion("Ye", finish="length"), error(400, "No"), completion("")]
    provider.answer = lambda request: replies[int(request.prompt[-2])]
    run = finish(collect(study, connection))
    assert [item.failure for item in items_of(study).values()] == ["", "truncated", "failed", "unreadable"]
    assert Item.objects.filter(model="qwen3-8b", queued=True).count() == 1

    provider.answer = lambda request: completion("Now it works.")
    runs.retry_failures(run, user=None)
    work()
    assert [item.response for item in items_of(study).values()] == ["Yes."] + ["Now it works."] * 3
    assert Item.objects.filter(model="qwen3-8b", queued=True, failure="").count() == 4


def test_a_model_is_not_asked_what_it_has_answered(provider, connection):
    study = make_study(3)
    provider.answer = lambda request: completion("Yes.")
    with pytest.raises(Conflict, match="already answered"):
        collect(study, connection, model="model-a")
    finish(collect(study, connection, model="model-a", repeats=2))
    assert (len(provider.requests), len(items_of(study, "model-a"))) == (3, 6)


def test_responses_collected_with_other_settings_need_another_name(provider, connection):
    study = make_study(1)
    finish(collect(study, connection))
    with pytest.raises(InputError, match="another name"):
        collect(study, connection, repeats=2, parameters={"temperature": 1})


def test_a_chat_is_sent_as_its_turns(provider, connection):
    turns = [("system", "Be formal."), ("user", "When?"), ("assistant", "In May."), ("user", "Which day?")]
    chat = [{"role": role, "content": content} for role, content in turns]
    study = make_study([make_item(0, task={"prompt": json.dumps(chat), "context": "A lease."})])
    finish(collect(study, connection))
    chat[1]["content"] = "A lease.\n\nWhen?"
    assert provider.requests[0].body["messages"] == chat


def test_a_models_name_takes_the_spelling_that_the_study_has(connection):
    with pytest.raises(Conflict, match="model-a has already answered"):
        collect(make_study(2), connection, model="Model-A")


@pytest.mark.parametrize("change", [{"prompt": "Another question?"}, {"context": "Another contract."}])
def test_another_task_under_a_stored_id_is_refused_before_any_call(connection, change):
    with pytest.raises(InputError, match="“task-1” with another text"):
        collect(make_study(2), connection, [make_item(0), make_item(1, task=change)])


def test_responses_that_wait_to_be_saved_are_not_collected_again(provider, connection):
    study = make_study(9)
    provider.answer = lambda request: completion("Yes.", usage=USAGE)
    runs.cancel(finish(collect(study, connection), cap=0.006), user=None)
    with pytest.raises(Conflict, match="still being saved"):
        collect(study, connection)
    work()
    finish(collect(study, connection))
    assert len(provider.requests) == len(items_of(study)) == 9


def test_a_placeholder_key_is_not_cut_out_of_a_response(provider, db):
    provider.answer = lambda request: completion("Do not sign anything.")
    finish(collect(study := make_study(1), make_connection(provider, key="anything")))
    assert items_of(study)["task-0"].response == "Do not sign anything."


def test_canceling_keeps_the_responses_that_were_paid_for(provider, connection):
    study = make_study(9)
    provider.answer = lambda request: completion("Yes.", usage=USAGE)
    run = finish(collect(study, connection), cap=0.008)
    assert (run.halt, items_of(study)) == ("cap", {})
    runs.cancel(run, user=None)
    work()
    assert len(items_of(study)) == 3


def cut_by_the_cap(provider):
    """A run whose trial was refused, and whose next reply needed more than the cap left."""
    provider.answer = lambda request: (
        completion("Ye", finish="length", usage={"completion_tokens": request.body["max_tokens"]})
        if "max_tokens" in request.body
        else completion("", finish="content_filter", usage={"completion_tokens": 1})
    )
    connection = make_connection(provider, concurrency=1, prices={"*": [0, 100]})
    run = finish(collect(make_study(3), connection), cap=1)
    assert (run.halt, len(provider.requests)) == ("cap", 2)
    runs.cancel(run, user=None)
    work()
    return run


def test_a_reply_that_the_cap_cut_is_no_failure_of_the_model_after_a_cancel(provider, db):
    run = cut_by_the_cap(provider)
    assert [item.failure for item in items_of(run.study).values()] == ["filtered"]


def test_retrying_a_canceled_run_does_not_pay_for_a_cut_reply_that_a_later_run_got(provider, db):
    run = cut_by_the_cap(provider)
    provider.answer = lambda request: completion("Yes.")
    failed = {key for key, item in items_of(run.study).items() if item.failure == "filtered"}
    finish(collect(run.study, run.connection, [task for task in tasks_of(run.study) if task.id not in failed]))
    runs.retry_failures(run, user=None, cap=1000)
    work()
    assert ([item.response for item in items_of(run.study).values()], len(provider.requests)) == (
        ["Yes."] * 3,
        5,
    )


def test_a_canceled_retry_leaves_a_failure_as_it_was_and_can_be_asked_for_again(provider, connection):
    provider.answer = lambda request: completion("", finish="content_filter")
    tasks = [replace(make_item(n), id=id) for n, id in enumerate(["007", "12"])]
    run = finish(collect(study := make_study(0), connection, tasks))
    runs.retry_failures(run, user=None)
    runs.cancel(run, user=None)
    work()
    assert [item.failure for item in items_of(study).values()] == ["filtered"] * 2
    provider.answer = lambda request: completion("Yes.")
    runs.retry_failures(run, user=None)
    work()
    assert [item.response for item in items_of(study).values()] == ["Yes."] * 2


def test_thinking_that_stays_in_a_response_is_no_part_of_its_length(provider, connection):
    provider.answer = lambda request: completion("<think>Hm.</think>Yes.")
    finish(collect(study := make_study(1), connection, system_prompt="Reason in <think> tags."))
    assert [item.length for item in items_of(study).values()] == [4]
