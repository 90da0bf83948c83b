import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from annotation.models import Item, Study
from tests.desk import disputed_study
from tests.factories import PASSWORD, make_item, make_study, make_user
from tests.files import save
from tests.services import wait_until
from workbench import browsing

SPREADSHEET = (
    "Ответы моделей, январь;;;\r\n"
    "№;Вопрос;Модель;Ответ\r\n"
    '001;Каков срок оплаты?;ольха-1;"Десять дней; далее — неустойка."\r\n'
    '002;Каков срок оплаты?;берёза-2;"Десять дней; о неустойке не сказано."\r\n'
)
COUNT_CLICKS = "addEventListener('click', (event) => event.isTrusted && clicked(), true)"


def create_account(page, name):
    page.fill("[name=username]", name)
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.locator("main button").first.click()


def test_an_empty_install_and_a_russian_spreadsheet_give_a_first_rating_within_twelve_clicks(
    installation, new_page, tmp_path
):
    (tmp_path / "ответы моделей.csv").write_bytes(SPREADSHEET.encode("cp1251"))
    server, clicks = installation.serve(), []
    page = new_page(server.url, locale="ru-RU", permissions=["clipboard-read", "clipboard-write"])
    page.expose_function("clicked", lambda: clicks.append(page.url))
    page.add_init_script(COUNT_CLICKS)

    page.goto(wait_until(lambda: re.search(r"http\S+/join/\S+", server.output()))[0])
    create_account(page, "lead")
    page.get_by_role("link", name="Новое исследование").click()
    expect(page.get_by_label("Название")).to_be_focused()
    page.keyboard.type("Договоры поставки")
    with page.expect_file_chooser() as chooser:
        page.click("#files")
    chooser.value.set_files(tmp_path / "ответы моделей.csv")
    page.get_by_role("button", name="Создать исследование").click()
    expect(page.get_by_role("cell", name="Десять дней; далее — неустойка.", exact=True)).to_be_visible()
    page.get_by_role("button", name="Импортировать").click()
    page.get_by_role("link", name="Пригласить людей").click()
    page.get_by_role("button", name="Создать ссылки").click()
    page.get_by_role("button", name="Копировать").first.click()
    expect(page.get_by_role("button", name="Скопировано")).to_be_visible()
    # The system's file dialog takes two more, which the page cannot see.
    assert 0 < len(clicks) <= 12 - 2

    rater = new_page(server.url, locale="ru-RU")
    rater.goto(page.evaluate("navigator.clipboard.readText()"))
    create_account(rater, "rater")
    rater.wait_for_selector("#form:not([aria-busy=true]) .question.current")
    assert "Десять дней;" in rater.inner_text("main")
    assert not re.search("ольха|берёза", rater.content())
    for key in ("2", "4", "Enter"):
        rater.keyboard.press(key)
    expect(rater.locator("#tally")).to_contain_text("1")

    page.get_by_role("link", name="Перейти к обзору").click()
    expect(page.locator(".figures")).to_contain_text("1 из 6")


@pytest.fixture
def page(new_page, live_server):
    return new_page(live_server.url, make_user("admin", is_admin=True))


def test_all_five_kinds_of_criteria_are_written_in_the_editor(page):
    make_study(0, criteria=[{"key": "old", "kind": "binary", "critical": "no"}])
    page.goto("/studies/study/rubric/")
    page.get_by_role("button", name="Remove the criterion").click()

    def add(kind, title):
        page.get_by_role("button", name=kind, exact=True).click()
        card = page.locator("section.card", has_text="New criterion")
        card.get_by_label("Title").fill(title)
        return page.locator(f'[id="{card.get_attribute("id")}"]')

    add("Yes or no", "Есть риск").get_by_label("Marks a defect: yes").check()
    scale = add("Scale", "Depth")
    scale.get_by_role("button", name="Remove", exact=True).last.click()
    scale.get_by_label("When to choose it").first.fill("Shallow")
    choice = add("Choice", "Tone")
    choice.get_by_role("button", name="Add an answer").click()
    for number, tone in enumerate(("formal", "plain", "rude")):
        choice.get_by_label("Answer", exact=True).nth(number).fill(tone)
    checklist = add("Checklist", "Musts")
    checklist.get_by_label("Check 1").fill("Invents a fine")
    checklist.get_by_label("A forbidden move").check()
    checklist.get_by_label("Weight").fill("2,5")
    add("Preference in a pair", "Better").get_by_label("Title").press("Enter")

    expect(page.get_by_text("Saved. This is version 2.")).to_be_visible()
    binary, scale, choice, checklist, preference = Study.objects.get().spec.criteria
    assert (binary.key, binary.critical, preference.kind) == ("есть_риск", "yes", "preference")
    assert (scale.values, scale.description(1)) == ((1, 2, 3, 4), "Shallow")
    assert choice.values == ("formal", "plain", "rude")
    assert [(check.text, check.weight, check.forbidden) for check in checklist.checks] == [
        ("Invents a fine", 2.5, True)
    ]


def test_a_search_goes_on_by_itself_to_the_end_of_a_large_study(page, monkeypatch):
    monkeypatch.setattr(browsing, "WINDOW", 5)
    make_study([make_item(n, response="needle" if n in (2, 28) else "hay") for n in range(30)])
    page.goto("/studies/study/items/?q=needle")
    expect(page.get_by_text("Nothing more matches.")).to_be_visible()
    assert page.locator("#found a b").all_inner_texts() == ["item-2", "item-28"]


def test_the_api_reference_loads_and_calls_the_api_under_the_content_security_policy(page):
    make_study()
    page.goto("/api/docs/")
    operation = page.locator("#operations-studies-studies_list")
    operation.locator("button").first.click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("A test study")


def test_axe_finds_no_serious_fault(page):
    study = disputed_study()
    item, member = Item.objects.get().pk, study.members.first().pk
    pages = ("", "items/", f"items/{item}/", "people/", f"people/{member}/", "settings/", "rubric/", "import/")
    faults = []
    for url in ("/", "/new-study/", *(f"/studies/study/{name}" for name in pages)):
        page.goto(url)
        found = Axe().run(page).response["violations"]
        faults += [
            (url, f["id"], f["nodes"][0]["html"]) for f in found if f["impact"] in ("serious", "critical")
        ]
    assert faults == []


def test_a_double_click_sends_a_form_once(page):
    make_study()
    page.goto("/studies/study/people/")
    page.evaluate("window.sent = 0; addEventListener('submit', (event) => (event.preventDefault(), sent++))")
    page.get_by_role("button", name="Make the links").dblclick()
    assert page.evaluate("sent") == 1


def test_a_column_is_mapped_once_for_all_the_sheets_that_have_it(page, tmp_path):
    make_study(0)
    rows = [["prompt", "response", "Wording"], ["When?", "In May.", "Due in May."]]
    page.goto("/studies/study/import/")
    page.set_input_files("#files", save(tmp_path / "book.xlsx", {"alpha": rows, "beta": rows}))
    page.get_by_role("button", name="Upload and check").click()
    page.get_by_label("Wording").first.select_option("context")
    expect(page.get_by_label("Wording").last).to_have_value("context")


def test_background_work_that_ends_does_not_wipe_what_is_being_typed(page):
    html = """<script type="module" src="/static/js/base.js"></script>
    <p id="work" %s</p><form method="post"><textarea></textarea></form>"""
    state = ["data-refresh>Running"]
    page.route("**/working/", lambda route: route.fulfill(body=html % state[0], content_type="text/html"))
    page.goto("/working/")
    page.fill("textarea", "Be brief.")
    state[0] = ">Done"
    expect(page.locator("#work")).to_have_text("Done")
    expect(page.locator("textarea")).to_have_value("Be brief.")
