import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.desk.typesetting import typeset

OWN_TAGS = set(
    "a b blockquote br code div em h3 h4 hr li ol p pre small span strong table tbody td th thead tr ul".split()
)


class Page(HTMLParser):
    """The visible text, the tags, and each anchored run as [its attributes, its text]."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.runs, self.spans = "", [], [], []
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "span":
            self.spans.append([dict(attributes), ""])

    def handle_endtag(self, tag):
        if tag == "span" and "data-at" in (run := self.spans.pop())[0]:
            self.runs.append(run)

    def handle_data(self, data):
        self.text += data
        for span in self.spans:
            span[1] += data


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <Confidential Information> <img src=x onerror=y>",
        'Pay $5 or $7 for "goods" &amp; C:\\new\\* in [the Act](javascript:alert(1)) ![logo](logo.png)',
        "[1]: note-to-the-reader",
        "2*3*4 = 24, __init__ and Name: ______",
        "(1250-375)*0,1*(31/365), 1 000*16%*(31/365)*(1/300), 875 руб.*31*(16%/300)",
        "[ФИО](далее — Заявитель)",
        "«___» ________ 20___ г., подпись _______/Иванов/_______",
        "р/с 40702810*****1234, к/с 30101*****567",
        "И***в и П***в, *** и ***, дело № А40-***/2024 от **.**.2024",
        "<!-- hidden --> ~~struck~~",
        "None",
        "0",
    ],
)
def test_tags_quotes_and_dollars_stay_visible_and_inert(text):
    page = Page(typeset(f"**Note** {text}"))
    assert page.text == f"Note {text}"
    assert [tag for tag, _ in page.tags] == ["p", "strong"]


@pytest.mark.parametrize("text", ["+ 300 руб.", "> 5% a year", "> 2.5 млн", "> 2.5 USD", "__________"])
def test_a_sign_that_opens_a_line_is_not_taken_for_markup(text):
    assert Page(typeset(text)).text == text


@pytest.mark.parametrize("clause", ["1. Арендатор платит", "2) сроки", "5.2. Пеня", "5.2 Пеня"])
def test_a_quoted_clause_is_a_quotation_and_keeps_its_number(clause):
    page = Page(typeset(f"> {clause}"))
    assert (page.tags[0][0], page.text) == ("blockquote", clause)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_three_stars_apart_from_the_text_are_a_dividing_line(newline):
    assert typeset("Срок\n\n***\n\nИтог".replace("\n", newline)) == "<p>Срок</p><hr><p>Итог</p>"
    assert Page(typeset("Адрес:\n***".replace("\n", newline))).text == "Адрес:***"


def test_clauses_keep_their_own_numbers():
    assert Page(typeset("3. First\n7. Second\n7) Third")).text == "3. First7. Second7) Third"


def test_a_table_is_drawn_and_a_surplus_cell_is_not_dropped():
    page = Page(typeset("| Term | Days |\n|---|--:|\n| a \\| b | 30 | unless waived |"))
    assert [tag for tag, _ in page.tags].count("td") == 2
    assert "a | b" in page.text and "unless waived" in page.text


def test_a_public_link_opens_apart_and_names_no_referrer():
    [_, (tag, attributes)] = Page(typeset("See https://example.org/a_(b)?x=1&y=2.")).tags
    assert (tag, attributes["href"]) == ("a", "https://example.org/a_(b)?x=1&y=2")
    assert "noreferrer" in attributes["rel"]


def test_json_is_laid_out_with_its_own_numbers_and_keys():
    text = Page(typeset('{"id":12345678901234567890,"id":1.50,"x":[],"y":["\\u044f",2]}')).text
    assert text == '{\n  "id": 12345678901234567890,\n  "id": 1.50,\n  "x": [],\n  "y": ["я", 2]\n}'


def test_a_chat_is_shown_as_turns():
    turns = [{"role": "user", "content": "content"}, {"content": "**Да**", "role": "assistant"}]
    assert Page(typeset(json.dumps(turns))).text == "UsercontentAssistantДа"


pieces = [
    "*",
    "**",
    "_",
    "`",
    "```",
    "\n",
    "\r\n",
    "\n\n",
    "\n- ",
    "\n12. ",
    "\n> ",
    "\n# ",
    "|",
    "\n|-|-|\n",
    "\t",
    "😀",
    "a1",
]
prose = st.lists(st.sampled_from(pieces) | st.text(max_size=5), max_size=25).map("".join)
# Markdown's escapes are shown otherwise than they are spelled, and have a test of their own.
prose = prose.filter(lambda text: not re.search(r"\\[*_]", text))


@given(
    prose
    | prose.map(lambda text: json.dumps({"key": [text, 1]}))
    | prose.map(lambda text: json.dumps([{"role": "x", "content": text}]))
)
def test_every_run_is_the_slice_at_its_offset_and_only_our_own_tags_appear(text):
    page = Page(typeset(text, anchored=True))
    assert {tag for tag, _ in page.tags} <= OWN_TAGS
    for attributes, run in page.runs:
        start = int(attributes["data-at"])
        spelled = (
            json.loads(f'"{text[start : int(attributes["data-end"])]}"')
            if "data-end" in attributes
            else text[start : start + len(run)]
        )
        assert spelled.replace("\0", "\ufffd") == run


@given(prose)
def test_no_letter_or_digit_is_swallowed(text):
    assert re.findall(r"[^\W_]", Page(typeset("x\n\n" + text)).text) == re.findall(r"[^\W_]", "x" + text)


def test_a_cell_breaks_its_line_at_a_br_tag_which_elsewhere_is_text():
    page = Page(typeset("| a |\n|-|\n| one<br>two |\n\n**Use** <br>.", anchored=True))
    assert (page.text, [tag for tag, _ in page.tags].count("br")) == ("aonetwoUse <br>.", 1)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (
            "\\[\n1\\,000 \\times 0{,}1\\% * 45 * 2\n- 5 = 85 \\text{ руб.}\n\\]",
            "1\xa0000 × 0,1% * 45 * 2 - 5 = 85  руб.",
        ),
        (
            r"где \( N \) — дни, $S_{долг}$ — долг, и $$a \cdot b < 5$$.",
            "где N — дни, Sдолг — долг, и a · b < 5.",
        ),
        (r"\[\begin{aligned}a &= 1 \\ b &= \boxed{2}\end{aligned}\]", "a = 1  b = 2"),
        (r"$37$ дней по $1{,}5$, $\Delta t \lt 5 \implies x \geqslant 2$", "37 дней по 1,5, Δ t < 5 ⇒ x ≥ 2"),
        (r"\(\text{<img src=x>}\)", "<img src=x>"),
    ],
)
def test_a_calculation_in_tex_is_shown_as_arithmetic(text, shown):
    page = Page(typeset(text, anchored=True))
    assert page.text == shown
    assert {tag for tag, _ in page.tags} <= OWN_TAGS | {"sub"}


def test_a_fraction_is_stacked_and_a_formula_is_anchored_whole():
    text = r"Итого \(2\frac{a+b}{365}\)."
    html = typeset(text, anchored=True)
    assert '2<span class="fraction"><span>a+b</span><span>365</span></span>' in html
    assert f'data-at="6" data-end="{len(text) - 1}"' in html


@pytest.mark.parametrize(
    "text",
    [
        r"$5 \times 3 = $15, US$5=US$5, $5-$7, $$ or $$",
        r"\[Имя\] \[1\] $HOME=$PWD",
        r"\(\int x\) \(\frac{1}\) \(a}\) \({a\)",
        "\\(" + "{" * 990 + "\\)",
    ],
)
def test_money_brackets_and_tex_that_is_not_arithmetic_stay_as_written(text):
    assert Page(typeset(text)).text == text


def test_tex_in_code_stays_as_written():
    assert Page(typeset("`$a=1$`\n```\n\\[\na \\times b\n\\]\n```")).text == "$a=1$\\[\na \\times b\n\\]"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("См. [**ст. 330**](https://law.example/a_(1)_b).", "См. ст. 330 (https://law.example/a_(1)_b)."),
        ("ст. 330[1](https://law.example/1)", "ст. 330[1] (https://law.example/1)"),
        ("ст. 330[2 абз.](https://law.example/1)", "ст. 330 2 абз. (https://law.example/1)"),
        ("[https://law.example](https://other.example)", "[https://law.example] (https://other.example)"),
        ('[Act](https://law.example "<img src=x>")', 'Act (https://law.example "<img src=x>")'),
        ("| a |\n|-|\n| [файл](█████) |", "aфайл (█████)"),
    ],
)
def test_a_markdown_link_shows_its_words_and_address_and_leads_nowhere(text, shown):
    page = Page(typeset(text, anchored=True))
    assert page.text == shown
    assert {tag for tag, _ in page.tags} <= OWN_TAGS - {"a"}


def test_an_escaped_star_or_blank_is_shown_without_its_backslashes():
    assert Page(typeset(r"\* Без НДС\*. «\_\_» \_\_\_\_ 2024")).text == "* Без НДС*. «__» ____ 2024"


@pytest.mark.parametrize(
    ("text", "starred"),
    [
        ("Пеня 100 руб.*\n\n* Без НДС.\n** По ст. 333.", [True]),
        ("875 000\n* 0,1%\n* 31", [True]),
        ("* Претензия\n  * письмом\n* 30 дней", [False, False]),
        ("1 250\n- 375", [False]),
        ("*", [True]),
    ],
)
def test_a_footnote_and_a_product_keep_their_stars(text, starred):
    lists = [attributes for tag, attributes in Page(typeset(text)).tags if tag == "ul"]
    assert ["class" in attributes for attributes in lists] == starred


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Срок ([Гарант][1]).\n\n[1]: https://law.example", "Срок (Гарант [1]).[1]: https://law.example"),
        ("[ФИО][2], [1][1]\n\n[1]: https://law.example", "[ФИО][2], [1][1][1]: https://law.example"),
        ("ст. 12[^1].\n\n[^1]: Пленум № 54", "ст. 12[1].[1]: Пленум № 54"),
        ("- [ ] Договор\n- [x] Паспорт", "☐ Договор☑ Паспорт"),
        ("где $Н$ — неустойка, $С_{д}$ — долг, $1/300$ — доля", "где Н — неустойка, Сд — долг, 1/300 — доля"),
    ],
)
def test_sources_footnotes_boxes_and_russian_variables_are_shown_without_their_markup(text, shown):
    assert Page(typeset(text, anchored=True)).text == shown


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**Основание:**ст. 15", "<strong>Основание:</strong>ст. 15"),
        ("**Важно!**Срок: **Итого:**5 дней", "<strong>Важно!</strong>Срок: <strong>Итого:</strong>5 дней"),
        ("*Примечание:*нет", "<em>Примечание:</em>нет"),
        ("Закон**«О связи»**гласит", "Закон<strong>«О связи»</strong>гласит"),
        ("Срок:**три года**, пеня:**1%**", "Срок:<strong>три года</strong>, пеня:<strong>1%</strong>"),
        ("цена**, срок**, (a+b)**2 + (c+d)**2", "цена**, срок**, (a+b)**2 + (c+d)**2"),
    ],
)
def test_emphasis_needs_no_space_beside_its_punctuation(text, html):
    assert typeset(text) == f"<p>{html}</p>"


def test_a_spelled_space_and_a_raised_index_are_drawn_except_in_code():
    page = Page(typeset("&emsp;ст.&nbsp;15<sup>1</sup> `&nbsp;<sup>2</sup>`", anchored=True))
    assert page.text == "\u2003ст.\xa0151 &nbsp;<sup>2</sup>"
    assert [tag for tag, _ in page.tags].count("sup") == 1
