"""What the whole page owes its visitor: the keyboard, the browser's buttons, and no stale look of health."""

import time

import numpy as np
from playwright.sync_api import expect

from tests.browser import Dashboard, serving
from tests.dashboard.test_simulation_tab import SMALL, matrices
from tests.dashboard.test_your_data_tab import ring
from tests.uploading import TAB, enter, unfold, upload, view

# Python disables a button, and enables it again some tasks later: before, as and after React draws it.
FLICKER = """async (button) => {
    const {data} = [...Bokeh.index.all_views()].findLast((view) => view.shadow_el?.contains(button)).model
    const pause = (ms) => new Promise((done) => setTimeout(done, ms))
    const stuck = []
    for (let tasks = 0; tasks < 8; tasks++) {
        data.setv({disabled: true}, {sync: false})
        for (let task = 0; task < tasks; task++) await scheduler.postTask(() => {})
        data.setv({disabled: false}, {sync: false})
        await pause(50)
        if (data.disabled || button.disabled) stuck.push(tasks)
    }
    return stuck
}"""


def press(dashboard, *keys):
    for key in keys:
        dashboard.page.keyboard.press(key)
    return dashboard.settle()


def test_a_network_is_edited_by_keyboard(dashboard):
    dashboard.open(f"{SMALL}&scenario=custom").card("True network").get_by_role("note").focus()
    press(dashboard, "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert np.argwhere(matrices(dashboard)["true"]).tolist() == [[2, 1]]


def test_a_lesson_is_reached_by_keyboard_and_marks_its_step(dashboard):
    lessons = dashboard.open(SMALL).page.locator("summary", has_text="Lessons")
    lessons.focus()
    press(dashboard, "Enter", "ArrowDown", "ArrowDown", "Enter")
    expect(lessons).to_be_focused()
    step = dashboard.page.get_by_role("button", name="ρ = 0.9")
    expect(step).to_have_attribute("aria-pressed", "false")
    step.click()
    expect(step).to_have_attribute("aria-pressed", "true")
    dashboard.set("Edge strength", 0.3)
    expect(step).to_have_attribute("aria-pressed", "false")


def test_a_slow_browser_does_not_undo_the_newer_of_two_changes(dashboard):
    page = upload(dashboard.open(TAB), "Events", ("ring.csv", ring(list("ab")))).page
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 6})
    assert page.get_by_role("button", name="See the network").evaluate(FLICKER) == []


def test_back_returns_to_the_last_tab_and_the_link_follows_the_theme(dashboard):
    page = dashboard.open(SMALL).page
    page.wait_for_url("**v=1**")
    dashboard.tab("Your data").page.wait_for_url("**tab=data**")
    page.go_back()
    expect(page.get_by_role("tab", name="Simulation")).to_have_attribute("aria-selected", "true")
    assert "theme" not in dashboard.settle().copied("Copy link")
    assert "theme=dark" in dashboard.click("Toggle theme").copied("Copy link")


def test_an_error_stays_in_view_over_dimmed_answers_and_a_table_is_one_stop(dashboard):
    upload(dashboard.open(TAB + "&method=lasso"), "Events", ("ring.csv", ring(list("abcd"))))
    rows = view(dashboard, "Edges").card("All edges").locator("tbody tr")
    rows.first.focus()
    press(dashboard, "ArrowDown")
    expect(rows.nth(1)).to_be_focused()
    assert [row.get_attribute("tabindex") for row in rows.all()].count("0") == 1
    assert not view(dashboard, "Data").dimmed("Summary")
    enter(unfold(dashboard, "More about"), "Window", "banana")
    assert dashboard.dimmed("Summary")
    dashboard.card("Summary").locator("dd").last.scroll_into_view_if_needed()
    expect(dashboard.page.locator(".status[data-state=failed]:visible")).to_be_in_viewport()


def test_a_page_that_connects_after_its_session_expired_asks_no_outside_host(chromium):
    expiry = "--unused-session-lifetime", "1", "--check-unused-sessions", "50"
    with serving("-m", "panel", "serve", "app.py", "--address", "127.0.0.1", *expiry) as (_, address):
        visitor = Dashboard(chromium, f"{address}/app")
        visitor.page.route("**/bokeh.min.js*", lambda route: (time.sleep(1), route.continue_()))
        visitor.open(TAB).page.close()
    assert not visitor.problems
