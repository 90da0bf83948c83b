import json

import pytest
from django.urls import reverse

from annotation.blinding import blind_item
from annotation.desk.sheet import sheet_of
from annotation.masking import MASK
from annotation.models import Item, Rating
from annotation.queue import deal
from annotation.work import Passage
from tests.desk import rate
from tests.factories import make_item, make_member, make_study

pytestmark = pytest.mark.django_db


def view_of(response, prompt="When is it due?", **settings):
    study = make_study([make_item(1, response=response, task={"prompt": prompt})], **settings)
    return blind_item(study, Item.objects.get())


@pytest.mark.parametrize(
    ("response", "shown"),
    [
        ("<think>\nOkay, the user asks.\n</think>\n\nIn 30 days.", "In 30 days."),
        ("\n<think>\n\n</think>\r\n\r\nIn 30 days.", "In 30 days."),
        ("[THINK]Hm.[/THINK]In 30 days.", "In 30 days."),
        ("<thinking>Hm.</thinking> In 30 days.", "In 30 days."),
        ("Okay, the user asks.\r\n</think>\r\n\r\nIn 30 days.", "In 30 days."),
        ("<think>Hm. In 30 days.", "Hm. In 30 days."),
        ("<think>Hm.</think>", ""),
        ("Okay, the user asks.</think>In 30 days.", "In 30 days."),
        ("</think>In 30 days.", "In 30 days."),
        ("<think>Hm.</think>\n<think>Or not.</think>\nIn 30 days.", "In 30 days."),
        (
            '<details type="reasoning" done="true">\n<summary>Thought for 12 seconds</summary>\n> Hm.\n'
            "</details>\nIn 30 days.",
            "In 30 days.",
        ),
        ("<details open><summary>💭 Thinking…</summary>Hm.</details>In 30 days.", "In 30 days."),
        (
            "<details><summary>Clause 4</summary>30</details>",
            "<details><summary>Clause 4</summary>30</details>",
        ),
        ("<|begin_of_thought|>Hm.<|end_of_thought|>In 30 days.", "In 30 days."),
        ("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Soon.", "Soon."),
        ("analysisWe need to answer.assistantfinalIn 30 days.", "In 30 days."),
        ("analysis of the lease: 30 days.", "analysis of the lease: 30 days."),
        ("It ends at </think> or `</think>`.", "It ends at </think> or `</think>`."),
        ("Write <think>\nand\n</think>\nin the reply.", "Write <think>\nand\n</think>\nin the reply."),
    ],
)
def test_the_thinking_before_an_answer_is_left_out_without_a_mask(response, shown):
    assert view_of(response).responses == (shown,)


def test_a_block_that_the_prompt_asks_for_is_shown():
    response = "<reasoning>Clause 4.</reasoning> Yes."
    assert view_of(response, "Explain in <reasoning> tags.").responses == (response,)


def test_a_prompt_that_asks_for_an_analysis_does_not_ask_for_thinking():
    assert view_of("analysisHm.assistantfinalYes.", "Give an analysis.").responses == ("Yes.",)


def test_a_study_can_have_thinking_rated():
    response = "<think>Hm.</think> Yes."
    assert view_of(response, blinding={"thinking": True}).responses == (response,)


def test_a_chats_earlier_thinking_is_left_out_and_asks_for_no_more():
    turns = [("user", "Due?"), ("assistant", "<think>Hm.</think>Soon."), ("user", "When?")]
    view = view_of("<think>Hm.</think>Today.", json.dumps([{"role": r, "content": c} for r, c in turns]))
    assert [turn["content"] for turn in json.loads(view.prompt)] == ["Due?", "Soon.", "When?"]
    assert view.responses == ("Today.",)


def test_marks_after_thinking_and_a_mask_index_the_stored_text():
    study = make_study([make_item(1, response="<think>I am Qwen.</think>\nWell, I am Qwen. Pay 5%.")])
    rater = make_member(study, "rater")
    [shown] = sheet_of(deal(rater)).responses
    assert shown == f"Well, I am {MASK}. Pay 5%."
    marks = [Passage(0, 4, out_of=len(shown)), Passage(shown.index("Pay"), len(shown), out_of=len(shown))]
    seat = rate(rater, marks=marks)
    assert [mark["text"] for mark in Rating.objects.get().marks] == ["Well", "Pay 5%."]
    assert sheet_of(seat).submitted.marks == marks


def test_the_blinding_page_counts_thinking_by_model_and_can_show_it(client):
    texts = {"model-a": "<think>I am Claude.</think>Yes.", "model-b": "Yes."}
    study = make_study([make_item(1, model=model, response=text) for model, text in texts.items()])
    client.force_login(make_member(study, "researcher", "researcher").user)
    url = reverse("blinding", args=["study"])
    page = client.get(url)
    assert [(m.thinking, m.masked) for m in page.context["survey"].models] == [(1, 0), (0, 0)]
    assert "Thinking left out" in page.text
    page = client.post(url, {"thinking": "on"}, follow=True)
    assert [(m.thinking, m.masked) for m in page.context["survey"].models] == [(0, 1), (0, 0)]
    assert "Thinking left out" not in page.text
