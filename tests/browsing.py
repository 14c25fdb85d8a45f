"""What a visitor does in the browser."""

import re

from playwright.sync_api import expect

# Scroll events arrive with the next frame, so it waits for two.
CENTRE = """box => new Promise(done => {
    box.scrollIntoView({block: "center", behavior: "instant"});
    requestAnimationFrame(() => requestAnimationFrame(done));
})"""


def idle(page):
    page.wait_for_timeout(250)
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).filter(visible=True).first


def choose(page, box, option):
    """A list closes when the page scrolls, so the page comes to rest first, and the option is picked by key."""
    idle(page)
    field = page.get_by_role("combobox", name=box).filter(visible=True).first
    field.evaluate(CENTRE)
    field.click()
    field.fill(option)
    expect(page.get_by_role("option").first).to_contain_text(option)
    field.press("Enter")
    expect(field).to_have_value(re.compile(option))
    idle(page)


def type_into(page, label, text):
    """`fill` does not wait for a panel to finish opening, as a click does. Leaving the field commits its text."""
    idle(page)
    field = page.get_by_label(label)
    field.click()
    field.fill(text)
    field.blur()
    idle(page)
    expect(field).to_have_value(text)


def pick_entity(page, box, text):
    page.get_by_role("combobox", name=box, exact=True).fill(text)
    page.keyboard.press("Enter")
    idle(page)


def order(page):
    return list(map(int, page.locator(".after[data-order]").get_attribute("data-order").split()))


def settled(page):
    expect(page.locator(".after[data-settled=true], .results[data-settled=true]")).to_be_attached()


def drag(page, key, share):
    """Move a thumb and keep it held. Returns the slider's value."""
    slider = page.locator(f"input[data-key={key}]")
    slider.hover()
    page.mouse.down()
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=3)
    return float(slider.input_value())


def slide(page, key, share):
    value = drag(page, key, share)
    page.mouse.up()
    settled(page)
    return value
