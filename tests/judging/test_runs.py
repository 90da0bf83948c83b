import threading
import time

import pytest
from django.utils import timezone

from annotation.errors import Conflict, InputError
from annotation.records import SampleRecord
from judging import runs, stand_ins
from judging.caller import Caller
from judging.connections import save_connection
from judging.costs import estimate
from judging.exchanges import stored_request
from judging.models import Exchange, Passage
from judging.planning import open_run
from tests.factories import make_item, make_study
from tests.judges import finish, make_connection, make_judge, run_judge, work
from tests.provider import completion, error

CENT = {"prompt_tokens": 500, "completion_tokens": 50, "cost": 0.01}


def test_a_trial_is_one_call_whose_verdict_counts_only_once_the_run_starts(provider, connection):
    judge = make_judge(make_study(5), connection)
    work(run := open_run(judge, user=None))
    assert (run.state, len(provider.requests), judge.verdicts.count()) == ("ready", 1, 0)
    runs.start(run, user=None)
    work(run)
    assert (run.state, len(provider.requests), judge.verdicts.count()) == ("done", 5, 5)


def test_five_repeats_make_five_calls_and_a_finished_run_makes_none(provider, connection):
    judge = make_judge(make_study(2), connection)
    run_judge(judge, repeats=2)
    run_judge(judge, repeats=5)
    with pytest.raises(Conflict, match="already has a verdict"):
        open_run(judge, user=None, repeats=5)
    assert len(provider.requests) == 10
    assert sorted(judge.verdicts.values_list("repeat", flat=True)) == sorted([1, 2, 3, 4, 5] * 2)


def test_a_run_covers_its_split_or_sample_and_no_failed_generation(connection):
    items = [make_item(n, task={"split": "dev" if n < 2 else "test"}) for n in range(5)]
    items += [make_item(5, failure="refused", response="")]
    samples = [SampleRecord(sample="first", item=item.key, probability=0.4) for item in items[1:3]]
    study = make_study(items, samples=samples)

    def judged(name, **scope):
        judge = make_judge(study, connection, name)
        run_judge(judge, **scope)
        return sorted(int(id[-1]) for id in judge.verdicts.values_list("item__source_id", flat=True))

    assert judged("a", split="dev") == [0, 1]
    assert judged("b", sample="first") == [1, 2]
    assert judged("c") == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match=r"(?s)no items.*splits: dev"):
        judged("d", split="other")


def test_a_large_run_is_planned_by_a_job(connection, monkeypatch):
    monkeypatch.setattr("annotation.jobs.INLINE_ITEMS", 2)
    run = run_judge(make_judge(study := make_study(6), connection))
    assert (run.state, run.counts, study.jobs.get().state) == ("done", {"ok": 6}, "done")


def test_the_estimate_allows_for_items_that_are_longer_than_the_trials(provider, db):
    items = [make_item(n, response="word " * 400 * n) for n in range(10)]
    judge = make_judge(make_study(items), make_connection(provider, prices={"*": [3, 15]}))
    size = lambda request: sum(len(message["content"]) for message in request.body["messages"])  # noqa: E731
    provider.answer = lambda r: completion(usage={"prompt_tokens": size(r) // 4, "completion_tokens": 60})
    work(run := open_run(judge, user=None))
    expected = estimate(run).cost
    assert finish(run).spent == pytest.approx(expected, rel=0.01)


def test_the_cap_pauses_a_run_before_it_is_passed(provider, connection):
    provider.answer = lambda request: completion(usage=CENT)
    run = run_judge(make_judge(make_study(12), connection), cap=0.055)
    assert (run.state, run.halt, len(provider.requests)) == ("paused", "cap", 5)
    runs.resume(run, user=None, cap=0.13)
    work(run)
    assert (run.state, run.spent) == ("done", pytest.approx(0.12))


@pytest.mark.parametrize("reported", [False, True])
def test_long_items_after_a_short_trial_do_not_pass_the_cap(provider, db, reported):
    def answer(request):
        tokens = len(request.prompt) // 3
        cost = {"cost": tokens / 1e5} if reported else {}
        return completion(usage={"prompt_tokens": tokens, "completion_tokens": 0} | cost)

    provider.answer = answer
    study = make_study(1)
    judge = make_judge(study, make_connection(provider, prices={} if reported else {"*": [10, 0]}))
    work(run := open_run(judge, user=None))
    make_study([make_item(n, task={"context": f"Clause {n}. " * 6000}) for n in range(1, 9)])
    runs.start(run, user=None, cap=0.55)
    work(run)
    assert (run.halt, run.done > 1, run.spent <= 0.55) == ("cap", True, True)


def writing(provider, tokens, name="max_tokens"):
    """A model whose trial is brief and whose later replies need this many tokens. It heeds a limit."""

    def answer(request):
        wanted = tokens if len(provider.requests) > 1 else 10
        written = min(wanted, request.body.get(name, wanted))
        usage = {"prompt_tokens": 500, "completion_tokens": written}
        return completion(usage=usage, finish="length" if written < wanted else "stop")

    return answer


def test_a_call_is_not_sent_unless_a_reply_of_its_own_limit_fits(provider, db):
    provider.answer = writing(provider, 5000)
    connection = make_connection(provider, prices={"*": [0, 100]})
    run = run_judge(make_judge(make_study(9), connection, parameters={"max_tokens": 5000}), cap=0.4)
    assert (run.halt, len(provider.requests)) == ("cap", 1)


@pytest.mark.parametrize("cap", [0.4, 4, 30])
@pytest.mark.parametrize(("preset", "name"), [("custom", "max_tokens"), ("openai", "max_completion_tokens")])
def test_long_replies_never_pass_the_cap_and_one_that_it_cuts_is_asked_again(provider, db, cap, preset, name):
    provider.answer = writing(provider, 100_000, name)
    judge = make_judge(make_study(9), make_connection(provider, preset=preset, prices={"*": [0, 100]}))
    run = run_judge(judge, cap=cap)
    assert (run.halt, run.failed, run.spent <= cap) == ("cap", 0, True)
    runs.resume(run, user=None, cap=1000)
    work(run)
    assert (run.counts, name in provider.requests[-1].body) == ({"ok": 9}, False)


def test_a_small_cap_still_lets_calls_go_together(provider, db):
    work(
        run := open_run(make_judge(make_study(9), make_connection(provider, prices={"*": [0, 10]})), user=None)
    )
    together = threading.Barrier(4, timeout=30)
    provider.answer = lambda request: together.wait() < 4 and completion()
    runs.start(run, user=None, cap=1)
    work(run)
    assert (run.counts, provider.requests[-1].body["max_tokens"]) == ({"ok": 9}, 16384)


def test_a_reply_that_the_models_own_limit_cuts_is_truncated_under_a_cap_too(provider, db):
    provider.answer = lambda request: completion(finish="length", usage={"completion_tokens": 4096})
    run = run_judge(make_judge(make_study(3), make_connection(provider, prices={"*": [0, 10]})), cap=1)
    assert (run.state, run.counts) == ("done", {"truncated": 3})


def test_a_model_that_cannot_write_as_much_as_the_cap_allows_is_asked_without_a_limit(provider, db):
    too_large = error(400, "max_tokens is too large: this model supports at most 4096")
    provider.answer = lambda request: too_large if any("max_" in key for key in request.body) else completion()
    connection = make_connection(provider, concurrency=1, prices={"*": [0, 10]})
    run = run_judge(make_judge(make_study(6), connection), cap=1)
    assert (run.counts, len(provider.requests)) == ({"ok": 6}, 8)


@pytest.mark.parametrize(
    ("preset", "refused", "wanted"),
    [("custom", "max_tokens", "max_completion_tokens"), ("openai", "max_completion_tokens", "max_tokens")],
)
def test_a_model_that_refuses_the_limit_by_name_gets_it_under_the_other(provider, db, preset, refused, wanted):
    provider.answer = lambda request: error(422, "Extra inputs") if refused in request.body else completion()
    connection = make_connection(provider, preset=preset, concurrency=1, prices={"*": [0, 10]})
    run = run_judge(make_judge(make_study(6), connection), cap=1)
    assert (run.counts, [wanted in r.body for r in provider.requests]) == ({"ok": 6}, [False] * 2 + [True] * 5)


def test_a_call_that_timed_out_counts_toward_the_cap(provider, db):
    run = open_run(make_judge(make_study(2), make_connection(provider, prices={"*": [1000, 0]})), user=None)
    work(run)
    trial, timed_out = run.spent, threading.Event()
    save_connection(run.connection, user=None, timeout=1)
    provider.answer = lambda request: timed_out.wait(30) and completion()
    runs.start(run, user=None, cap=3.6 * trial)
    work(run)
    timed_out.set()
    assert (run.halt, run.spent >= 1.9 * trial, len(provider.requests) < 4) == ("cap", True, True)


def test_retrying_takes_a_new_cap(provider, connection):
    provider.answer = lambda request: completion("Hm.", usage=CENT)
    run = run_judge(make_judge(make_study(4), connection))
    runs.act(run, "retry", user=None, cap=0.075)
    work(run)
    assert (run.halt, len(provider.requests)) == ("cap", 5)


def test_a_retry_that_was_canceled_can_be_asked_for_again(provider, connection):
    provider.answer = lambda request: completion("Hm.")
    run = run_judge(make_judge(make_study(3), connection))
    runs.retry_failures(run, user=None)
    runs.cancel(run, user=None)
    provider.answer = lambda request: completion()
    runs.retry_failures(run, user=None)
    work(run)
    assert (run.failed, run.judge.verdicts.filter(status="ok").count(), len(provider.requests)) == (0, 3, 6)


def test_retrying_a_canceled_run_leaves_alone_what_a_later_run_judged(provider, connection):
    judge = make_judge(make_study(3), connection)
    provider.answer = lambda request: completion("Hm.")
    work(first := open_run(judge, user=None))
    runs.start(first, user=None)
    # As a killed process leaves its calls.
    first.calls.filter(status="").update(held_until=timezone.now())
    runs.cancel(first, user=None)
    provider.answer = lambda request: completion()
    run_judge(judge)
    provider.answer = lambda request: completion("Hm.")
    runs.retry_failures(first, user=None)
    work()
    assert (len(provider.requests), judge.verdicts.filter(status="ok").count()) == (4, 2)


def test_a_cap_is_refused_when_the_cost_is_unknown(connection):
    with pytest.raises(InputError, match=r"needs the price.*--price IN OUT"):
        run_judge(make_judge(make_study(), connection), cap=1)


def test_a_cap_holds_when_the_provider_counts_no_tokens(provider, db):
    judge = make_judge(make_study(20), make_connection(provider, prices={"*": [1000, 1000]}))
    run = run_judge(judge, cap=2)
    assert (run.halt, 1 < run.spent <= 2) == ("cap", True)


@pytest.mark.parametrize("stop", [runs.pause, runs.cancel])
def test_calls_in_flight_are_kept_when_a_run_is_stopped_and_no_more_are_sent(provider, connection, stop):
    judge = make_judge(make_study(20), connection)
    work(run := open_run(judge, user=None))
    runs.start(run, user=None)
    caller = Caller(threading.Event())
    caller.step()
    stop(run, user=None)
    while caller.step():
        caller.rest()
    assert len(provider.requests) == judge.verdicts.count() == 1 + connection.concurrency

    if stop is runs.pause:
        with pytest.raises(Conflict, match="unfinished"):
            open_run(judge, user=None)
        runs.resume(run, user=None, cap=None)
        work()
    else:
        run_judge(judge)
    assert len(provider.requests) == judge.verdicts.count() == 20


def test_retrying_makes_only_the_failed_calls_again_and_keeps_both_replies(provider, connection):
    judge = make_judge(make_study(4), connection)
    provider.answer = lambda request: completion("Hm.") if "Response 2." in request.prompt else completion()
    run = run_judge(judge)
    provider.answer = lambda request: completion()
    runs.retry_failures(run, user=None)
    work(run)
    assert (run.state, run.failed, len(provider.requests), Exchange.objects.count()) == ("done", 0, 5, 5)
    assert list(judge.verdicts.values_list("status", flat=True)) == ["ok"] * 4


def test_replies_are_read_again_for_free(provider, connection, monkeypatch):
    def older_parser(*arguments):
        raise InputError("Unreadable.")

    with monkeypatch.context() as patch:
        patch.setattr(stand_ins, "parse_verdict", older_parser)
        run = run_judge(make_judge(make_study(3), connection))
    assert run.counts == {"unreadable": 3}
    assert runs.reparse(run, user=None) == 3
    assert (run.failed, run.judge.verdicts.filter(status="ok").count(), len(provider.requests)) == (0, 3, 3)


def test_the_exact_request_is_kept_and_a_shared_contract_is_stored_once(provider, connection):
    items = [make_item(n, task={"context": "A long contract. " * 500}) for n in range(3)]
    run = run_judge(make_judge(make_study(items), connection))
    kept = [stored_request(run, exchange).body for exchange in Exchange.objects.all()]
    assert sorted(kept, key=str) == sorted((request.body for request in provider.requests), key=str)
    assert Passage.objects.filter(text__contains="A long contract.").count() == 1


def test_two_workers_and_two_runs_share_one_limit(provider, db):
    connection, study = make_connection(provider, concurrency=3), make_study(12)
    both = [open_run(make_judge(study, connection, name), user=None) for name in "ab"]
    work(*both)
    for run in both:
        runs.start(run, user=None)
    provider.answer = lambda request: time.sleep(0.05) or completion()
    callers = [Caller(threading.Event()) for _ in range(2)]
    while sum(caller.step() for caller in callers):
        time.sleep(0.005)
    assert (provider.most_in_flight, len(provider.requests)) == (3, 24)


def test_a_step_makes_as_many_queries_for_many_calls_as_for_few(provider, db, django_assert_max_num_queries):
    work(run := open_run(make_judge(make_study(200), make_connection(provider, concurrency=64)), user=None))
    runs.start(run, user=None)
    caller = Caller(threading.Event())
    caller.step()
    while not all(caller.flying.values()):
        caller.rest()
    with django_assert_max_num_queries(22):
        caller.step()
    while caller.step(take_more=False):
        caller.rest()


def test_items_with_no_text_are_not_judged_but_an_empty_response_is(connection):
    study = make_study([make_item(0, response="", task={"prompt": ""}), make_item(1, response="")])
    with pytest.raises(InputError, match="no response texts"):
        open_run(judge := make_judge(study, connection), user=None)
    make_study([make_item(2)])
    run_judge(judge)
    assert sorted(judge.verdicts.values_list("item__source_id", flat=True)) == ["item-1", "item-2"]
