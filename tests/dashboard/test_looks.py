"""Every control can be tapped on a phone, nothing lies over anything else, and a dark page can be read."""

import pytest
from playwright.sync_api import expect

from hawkesviz.dashboard.lesson import LESSONS
from hawkesviz.dashboard.simulation.controls import SIDEBAR
from tests.browser import visiting
from tests.dashboard.test_simulation_tab import SMALL
from tests.dashboard.test_your_data_tab import ring
from tests.uploading import upload, view

WIDTHS = 360, 390, 768
# Unfolds everything, and gives a sentence for each control that a finger cannot reach, and for each overlap.
FAULTS = """async () => {
    const within = (root) => [...root.querySelectorAll("*")]
        .flatMap((one) => one.shadowRoot ? [one, ...within(one.shadowRoot)] : [one])
    const all = (selector) => within(document).filter((one) => one.matches(selector) && one.checkVisibility())
    const frame = () => new Promise(requestAnimationFrame)
    const name = (one) => one.ariaLabel || one.textContent || one.outerHTML
    const box = (one) => (one.closest(".MuiSwitch-root") ?? one).getBoundingClientRect()
    for (const fold of all("details:not(nav details)")) fold.open = true
    await frame().then(frame)
    const faults = []
    const controls = all("button, input, select, summary, [role=combobox], .help")
    for (const control of controls.filter((one) => getComputedStyle(one).pointerEvents !== "none")) {
        if (!control.closest("nav")) control.scrollIntoView({block: "center"})
        const {x, y, width, height, right} = box(control), centre = [x + width / 2, y + height / 2]
        let hit = document.elementFromPoint(...centre), inner
        while ((inner = hit?.shadowRoot?.elementFromPoint(...centre)) && inner !== hit) hit = inner
        if (!control.contains(hit)) faults.push(`${name(control)} is covered`)
        if (x < 0 || right > innerWidth) faults.push(`${name(control)} is cut off`)
    }
    for (const one of [document.documentElement, ...all("main, .main-scroll, nav, aside, section")])
        if (one.scrollWidth > one.clientWidth + 1 || box(one).right > innerWidth)
            faults.push(`${name(one).slice(0, 40)} runs over sideways`)
    for (const card of all("section:has(.action > *)"))
        if (box(card.querySelector(".action")).bottom > box(card.querySelector(".note")).top)
            faults.push(`The button of ${name(card)} is on its note`)
    for (const title of all("aside h1"))
        if (box(title).width < box(title.parentElement).width / 2) faults.push(`${name(title)} is squeezed`)
    for (const sidebar of all(".controls"))
        for (const control of within(sidebar.shadowRoot).filter((one) => controls.includes(one)))
            if (box(control).right > box(sidebar).right + 1) faults.push(`${name(control)} sticks out`)
    return controls.length > 8 ? faults : ["There are no controls."]
}"""
AS_IN_A_CROWD = """() => {
    [...Bokeh.documents[0].all_models].find((model) => model.data?.label === "Add Recommended").visible = true
}"""
INKS = """() => [...Bokeh.index.all_views()].filter((view) => view.frame && view.el.checkVisibility())
    .flatMap((view) => view.model.renderers).filter(({glyph}) => glyph?.type === "Text")
    .map(({glyph}) => glyph.text_color.value)"""


@pytest.fixture(scope="module")
def phone(chromium, server):
    with visiting(chromium, server, WIDTHS[0], 740) as visitor:
        yield visitor.open(SMALL)


def assert_usable(visitor, widths=WIDTHS):
    for width in widths:
        visitor.page.set_viewport_size({"width": width, "height": 740})
        assert not (faults := visitor.page.evaluate(FAULTS)), f"At {width} px: {faults}"


def test_the_simulation_and_the_menus_on_a_phone(phone):
    phone.page.evaluate(AS_IN_A_CROWD)
    expect(phone.page.get_by_role("button", name="Add Recommended")).to_be_visible()
    for fold in filter(None, SIDEBAR):  # Their controls are made when they are opened.
        phone.click(fold)
    assert_usable(phone, [*WIDTHS, 1366])
    for width in WIDTHS:
        phone.page.set_viewport_size({"width": width, "height": 740})
        for menu in phone.page.locator("nav details").all():
            menu.locator("summary").click()
            for end in menu.locator("button").first, menu.locator("button").last:
                end.scroll_into_view_if_needed()  # The list of lessons is longer than a phone.
                expect(end).to_be_in_viewport(ratio=1)
            menu.locator("summary").click()


def test_each_lesson_on_a_phone(phone):
    page = phone.page
    cards = page.locator("section:visible")
    of_the_tab = cards.count()
    page.locator("summary", has_text="Lessons").click()
    for lesson in LESSONS.values():  # from the menu to the first, and then each to the next
        page.locator("button:visible", has_text=lesson.title).click()
        expect(page.locator("aside h1")).to_have_text(lesson.title)
        assert_usable(phone)
        assert not phone.settle().error()
        # The lesson that names no panels shows the three cards of the forecast view.
        assert cards.count() == (len(lesson.panels) or 3)
    phone.tab("Simulation")
    assert cards.count() == of_the_tab and not page.locator("aside:visible").count()


def test_curves_on_a_phone_and_their_menus_within_the_sidebar(phone):
    assert_usable(phone.tab("Curves"))
    assert_usable(phone.click("Your curves"), [*WIDTHS, 1366])


def test_your_data_on_a_phone_and_its_words_on_a_dark_page(phone):
    assert_usable(phone.tab("Your data"))
    upload(phone, "Events", ("ring.csv", ring(["a", "b"], ["one", "two"], n_paths=20)))
    for title in "Data", "Network", "Timeline", "Forecast", "Edges", "Checks", "Predictions", "Classes":
        assert_usable(view(phone, title), [WIDTHS[0], 1366] if title in ("Data", "Network") else WIDTHS[:1])
    phone.click("Toggle theme").page.wait_for_function(
        f"({INKS})().length >= 2 && ({INKS})().every((ink) => ink === 'rgb(255, 255, 255)')"
    )


def test_the_study_on_a_phone(phone):
    phone.open("?tab=study&n_components=[5]&n_paths=[100]&repeats=2&n_test=100")
    phone.card("Error against n").get_by_text("runs").wait_for()
    assert_usable(phone)
