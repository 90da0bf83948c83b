"""The `judge` and `generate` commands."""

import io
import signal

import pytest
from django.core.management import CommandError, call_command

from annotation.studies import change_settings
from judging.models import Connection, Judge, Run, Verdict
from tests.factories import make_item, make_study
from tests.judges import work
from tests.provider import completion, error
from tests.remote import import_study
from tests.services import wait_until

CENT = {"prompt_tokens": 1000, "completion_tokens": 0}


@pytest.fixture
def run(transactional_db, provider):
    def command(*arguments, status=0, new=False):
        out, where = io.StringIO(), ("--base-url", provider.url, "--model", "judge-1") if new else ()
        try:
            call_command(*arguments, *where, stdout=out)
        except CommandError as failure:
            assert failure.returncode == status, failure
            return out.getvalue() + str(failure)
        assert status == 0
        return out.getvalue()

    return command


JUDGE = ("judge", "study", "--name", "j")


def test_the_command_runs_a_judge_to_the_end_and_repeating_it_makes_no_call(run, provider, monkeypatch):
    make_study(6)
    monkeypatch.setenv("JUDGE_KEY", "key-0123456789")
    options = ("--api-key-env", "JUDGE_KEY", "--concurrency", "2")
    assert "answered: 6" in run(*JUDGE, *options, new=True)
    assert "already has a verdict" in run(*JUDGE, *options, new=True)
    assert "already has a verdict" in run(*JUDGE)
    assert (len(provider.requests), Judge.objects.count(), Connection.objects.get().concurrency) == (6, 1, 2)
    assert provider.requests[-1].headers["authorization"] == "Bearer key-0123456789"


def test_the_schema_is_turned_off_and_on_again(run, provider):
    make_study(1)
    run(*JUDGE, "--no-schema", new=True)
    run(*JUDGE, "--schema")
    assert ["response_format" in request.body for request in provider.requests] == [False, True]


def test_a_failed_trial_says_which_option_to_mend(run, provider):
    make_study(1)
    provider.answer = lambda request: error(401, "No key")
    assert "--api-key-env" in run(*JUDGE, new=True, status=2)
    assert Connection.objects.get().name in run(*JUDGE, "--connection", "typo", status=2)
    provider.answer = lambda request: error(404, "Not found")
    said = run(*JUDGE, "--base-url", (host := provider.url.removesuffix("/v1")), status=2)
    assert f"Calls go to {host}/chat/completions. A base URL usually ends in /v1." in said


def test_a_run_that_its_cap_stopped_resumes_with_its_own_split(run, provider):
    make_study([make_item(n, task={"split": "dev" if n < 8 else "test"}) for n in range(12)])
    provider.answer = lambda request: completion(usage=CENT)
    said = run(*JUDGE, "--split", "dev", "--price", "10", "0", "--trial", new=True)
    assert ("Estimated cost: 0.080 USD" in said, len(provider.requests)) == (True, 1)
    assert "spending cap" in run(*JUDGE, "--split", "dev", "--cap", "0.03", status=1)
    work()
    assert Verdict.objects.count() == 3
    run(*JUDGE, "--cap", "1")
    assert Verdict.objects.count() == len(provider.requests) == 8


def test_a_price_given_after_the_trial_counts_for_the_estimate_and_for_the_trial(run, provider):
    make_study(4)
    provider.answer = lambda request: completion(usage=CENT)
    assert "--price" in run(*JUDGE, "--cap", "1", new=True, status=2)
    said = run(*JUDGE, "--cap", "1", "--price", "10", "0")
    assert ("Estimated cost: 0.040 USD" in said, "spent: 0.040 USD" in said) == (True, True)


def test_a_failed_trial_stops_the_command_with_the_providers_words(run, provider):
    make_study(9)
    refusal = error(400, "Unsupported value: 'temperature'")
    provider.answer = lambda request: refusal if "temperature" in request.body else completion()
    assert "'temperature'" in run(*JUDGE, "--parameters", '{"temperature": 0}', new=True, status=2)
    assert (len(provider.requests), Verdict.objects.count()) == (3, 0)
    run(*JUDGE, "--parameters", "{}")
    assert (Judge.objects.get().version, Verdict.objects.count()) == ("1", 9)


def test_failures_are_retried_only_on_request(run, provider):
    make_study(4)
    provider.answer = lambda request: completion("Hm.")
    assert "--retry" in run(*JUDGE, "--force", new=True)
    provider.answer = lambda request: completion()
    run(*JUDGE)
    assert "Statuses that changed: 0" in run(*JUDGE, "--reparse")
    assert len(provider.requests) == 4
    assert "answered: 4" in run(*JUDGE, "--retry")


def test_retrying_by_name_judges_no_other_split_and_makes_no_new_version(run, provider):
    study = make_study([make_item(n, task={"split": "dev" if n < 2 else "test"}) for n in range(6)])
    provider.answer = lambda request: completion("Hm.")
    run(*JUDGE, "--split", "dev", "--force", new=True)
    change_settings(study, user=None, guidelines="A typo mended.")
    provider.answer = lambda request: completion()
    assert "answered: 2" in run(*JUDGE, "--retry")
    assert "no failed calls" in run(*JUDGE, "--retry")
    assert (len(provider.requests), Judge.objects.count()) == (4, 1)


def test_a_prompt_file_makes_a_new_version(run, provider, tmp_path):
    make_study(1)
    run(*JUDGE, new=True)
    (path := tmp_path / "prompt.txt").write_text(
        "Оцените ответ юриста строго.\r\n{{response}}", encoding="cp1251"
    )
    assert "version 2" in run(*JUDGE, "--prompt", str(path))
    assert provider.requests[-1].prompt.startswith("Оцените ответ юриста строго.\nThe response")


def test_a_panel_is_made_and_its_disagreements_are_sent_to_people(run, provider):
    make_study(3, rate_all=False)
    run(*JUDGE, new=True)
    provider.answer = lambda request: completion({"hallucination": "no", "response_quality": 1})
    run("judge", "study", "--name", "k", new=True)
    said = run("judge", "study", "--name", "both", "--panel", "j", "k", "--send-to-people", "apart")
    assert "Added to the raters’ queue: 3" in said


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("judge", "other", "--name", "j"), "no study"),
        (JUDGE, "not a saved judge"),
        ((*JUDGE, "--model", "m"), "--base-url"),
        ((*JUDGE, "--model", "m", "--base-url", "localhost:8000"), "must look like"),
    ],
)
def test_bad_input_exits_with_status_2(run, arguments, words):
    make_study(1)
    assert words in run(*arguments, status=2)


def test_generate_makes_a_study_from_a_file_of_tasks(run, provider, tmp_path):
    (path := tmp_path / "tasks.csv").write_text(
        "id;вопрос\n007;Каков срок?\n8;Кто платит?\n", encoding="cp1251"
    )
    provider.answer = lambda request: completion(f"{request.body['model']}: {request.prompt}")
    command = ("generate", "new", "--tasks", str(path), "--model", "second", "--repeats", "2")
    run(*command, new=True)
    assert "already answered" in run(*command, new=True)
    study = Run.objects.first().study
    assert (study.item_count, len(provider.requests)) == (8, 8)
    assert study.tasks.filter(items__source_id="007#2", items__response__text="second: Каков срок?").exists()


GENERATE = ("generate", "study")


def test_settings_that_change_after_a_trial_are_the_ones_that_are_sent(run, provider, tmp_path):
    make_study(3)
    (system := tmp_path / "system.txt").write_text("Be terse.")
    run(*GENERATE, "--system", str(system), "--trial", new=True)
    system.write_text("Be thorough.")
    run(*GENERATE, "--system", str(system), "--trial", new=True)
    run(*GENERATE, "--system", str(system), new=True)
    assert [r.body["messages"][0]["content"] for r in provider.requests] == ["Be terse."] + ["Be thorough."] * 3
    assert "another name" in run(*GENERATE, "--parameters", '{"seed": 1}', new=True, status=2)


def test_tasks_that_change_after_a_trial_are_the_ones_that_are_asked(run, provider, tmp_path):
    (tasks := tmp_path / "tasks.csv").write_text("id,prompt\n1,Wehn?\n2,Who?\n")
    run(*GENERATE, "--tasks", str(tasks), "--trial", new=True)
    tasks.write_text("id,prompt\n1,When?\n2,Who?\n")
    run(*GENERATE, "--tasks", str(tasks), new=True)
    assert sorted(Run.objects.last().study.tasks.values_list("prompt", flat=True)) == ["When?", "Who?"]


def test_a_stopped_generation_stores_its_responses_and_none_is_paid_for_twice(run, provider):
    study = make_study(6)
    provider.answer = lambda request: completion("Yes.", usage=CENT)
    assert "higher --cap" in run(*GENERATE, "--price", "10", "0", "--cap", "0.025", new=True, status=1)
    study.refresh_from_db()
    assert study.item_count == 6 + 2
    assert "canceled" not in run(*GENERATE, "--cap", "0.035", new=True, status=1)
    assert "unfinished" in run(*GENERATE, "--repeats", "2", "--trial", new=True, status=2)
    assert "was canceled" in run(*GENERATE, "--repeats", "2", new=True, status=1)
    run(*GENERATE, "--cap", "1", new=True)
    study.refresh_from_db()
    assert (study.item_count, len(provider.requests)) == (6 + 12, 12)


def test_a_retry_of_generations_that_was_stopped_goes_on(run, provider, tmp_path):
    (tasks := tmp_path / "tasks.csv").write_text("prompt,tags\nWhen?,a\nWho?,b\nWhy?,c\n")
    command = (*GENERATE, "--tasks", str(tasks), "--price", "10", "0")
    provider.answer = lambda request: completion("", usage=CENT)
    run(*command, "--force", new=True)
    provider.answer = lambda request: completion("Yes.", usage=CENT)
    run(*command, "--retry", "--cap", "0.045", new=True, status=1)
    assert "answered: 3" in run(*command, "--retry", "--cap", "1", new=True)
    assert (Run.objects.get().state, len(provider.requests)) == ("done", 6)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_waits_for_calls_in_flight_and_the_same_command_resumes(installation, provider, stop):
    import_study(installation, 12)
    command = (*JUDGE, "--base-url", provider.url, "--model", "judge-1")
    interrupted = []
    provider.answer = lambda request: (
        wait_until(lambda: len(provider.requests) == 1 or interrupted) and completion()
    )
    process = installation.start("blindbench", *command)
    wait_until(lambda: provider.in_flight == 4)
    process.process.send_signal(stop)
    interrupted.append(True)
    assert (process.process.wait(60), "Traceback" in process.output()) == (130, False)
    done = installation.run(*command)
    assert ("12/12" in done.stderr, "answered: 12" in done.stdout, len(provider.requests)) == (True, True, 12)
