"""Using the desk in Chromium, as a rater and an arbiter do."""

from playwright.sync_api import expect

from annotation.rubric.kinds import Check
from tests.factories import (
    make_member,
    make_study,
)

# What each layout sends for the keys that an English one calls 1, 2, … and b, c, …
LAYOUTS = {
    "english": {},
    "russian": dict(zip("bcdefgnrs", "исвуапткы", strict=True)),
    "azerty": dict(zip("12345", "&é\"'(", strict=True)),
}
CHECKS = tuple(Check(id=f"check-{n}", text=f"Check {n}", forbidden=n == 3) for n in range(4))


def press(page, keys, layout="english"):
    """Press the keys at these places on the keyboard, each once the page is ready for it."""
    session = page.context.new_cdp_session(page)
    for key in keys.split():
        page.wait_for_selector("#form:not([aria-busy=true])", state="attached")
        if key in LAYOUTS[layout]:
            code = f"Digit{key}" if key.isdigit() else f"Key{key.upper()}"
            for kind in ("keyDown", "keyUp"):
                sent = LAYOUTS[layout][key]
                session.send("Input.dispatchKeyEvent", {"type": kind, "key": sent, "code": code, "text": sent})
        else:
            page.keyboard.press(key)


def stop_the_clock(page):
    """From now on every key follows the last at once, however slow the machine."""
    page.clock.install(time=1e9)
    page.clock.pause_at(1e9 + 60)


def done(page, count):
    expect(page.locator("#tally")).to_contain_text(f"{count} done")
    page.wait_for_selector("#form:not([aria-busy=true])", state="attached")


def state(page, name):
    expect(page.locator("#saved")).to_have_attribute("data-state", name)


def chosen(page):
    return page.locator(".option:has(:checked) kbd")


def lone_rater(items=2, **settings):
    return make_member(make_study(items, **settings), "rater")
