"""What holds of the masker whatever it is given."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.masking import MASK, Masker
from tests.annotation.masking.maskers import MASKER, shown


@pytest.mark.parametrize(
    "unit", ["Claude ", "L e x ", "I am ", "я — ии ", "a.", " ", "lexbase.example/(", "As an AI ", "\\n"]
)
def test_a_long_run_of_near_misses_is_read_to_its_end(unit):
    assert shown(unit * 3000 + " LexBot").endswith("#")


fragments = st.sampled_from(
    [
        "I am Claude",
        "Я — ГигаЧат",
        "Гаранта",
        "lexbase.example/x",
        " [cite: 1]",
        "?utm_source=chatgpt.com",
        "\\u042f",
        "\\ud83d",
        "\\n",
        "İ",
        "\r\n",
        "😀",
        " ",
        ". ",
    ]
)
texts = st.lists(fragments | st.text(max_size=8), max_size=15).map("".join)


@given(texts, st.booleans())
def test_masking_any_text_changes_only_the_spans_and_offsets_map_both_ways(text, strict):
    masked = MASKER.mask(text, strict=strict)
    rebuilt = text
    for span in reversed(masked.spans):
        assert 0 <= span.start < span.end <= len(text)
        rebuilt = rebuilt[: span.start] + span.cover + rebuilt[span.end :]
    assert rebuilt == masked.text
    for offset, character in enumerate(text):
        if not any(span.start <= offset < span.end for span in masked.spans):
            assert masked.text[masked.shown(offset)] == character
            assert masked.stored(masked.shown(offset)) == offset


@given(texts, texts)
def test_a_self_introduction_is_masked_whatever_stands_around_it(before, after):
    assert "Qwen" not in shown(f"{before}\nI am Qwen, at your service.\n{after}")


@given(st.lists(st.text(max_size=12), max_size=4), st.text(max_size=12), texts)
def test_any_terms_domains_and_names_make_a_masker_that_hides_the_terms(terms, name, text):
    masker = Masker(terms=terms, domains=[name], models=[name], families=[name])
    masker.mask(text + name, task=list)
    masker.mask(text, strict=True)
    for term in terms:
        if any(character.isalnum() for character in term):
            assert MASK in masker.mask(f"«{term}»").text
