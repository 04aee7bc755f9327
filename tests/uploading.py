"""What a visitor does on the Your data tab, for tests and benchmarks."""

from contextlib import contextmanager

TAB = "?tab=data"
# The browser reads no byte of the file of that name until `release` is called, as on a slow network.
HOLD = """name => {
    const [{slice}, {readAsDataURL}] = [File.prototype, FileReader.prototype]
    const released = new Promise((release) => Object.assign(window, {release}))
    File.prototype.slice = function (...range) {
        return Object.assign(slice.apply(this, range), {held: this.name === name})
    }
    FileReader.prototype.readAsDataURL = async function (blob) {
        if (blob.held && blob.size) await released
        readAsDataURL.call(this, blob)
    }
}"""


def send(dashboard, label, file):
    """Give the upload box a path, or a name and a text."""
    if isinstance(file, tuple):
        content = file[1] if isinstance(file[1], bytes) else file[1].encode()
        file = {"name": file[0], "mimeType": "text/csv", "buffer": content}
    dashboard.page.get_by_label(label, exact=True).set_input_files(file)


def upload(dashboard, label, file):
    send(dashboard, label, file)
    return arrived(dashboard)


def arrived(dashboard):
    dashboard.page.locator("[data-state=sending]").wait_for(state="detached")
    return dashboard.settle()


@contextmanager
def held(dashboard, name):
    """A file of that name stays on its way for as long as the context lasts."""
    dashboard.page.evaluate(HOLD, name)
    try:
        yield
    finally:
        dashboard.page.evaluate("release()")
        arrived(dashboard)


def view(dashboard, title):
    dashboard.page.locator(f'[role=navigation] button[aria-label="{title}"]').click()
    return dashboard.settle()


def unfold(dashboard, title):
    summary = dashboard.page.locator("summary", has_text=title)
    if not summary.evaluate("summary => summary.parentElement.open"):
        summary.click()
    return dashboard


def pick(dashboard, label, title):
    dashboard.page.get_by_role("combobox", name=label, exact=True).select_option(label=title)
    return dashboard.settle()


def enter(dashboard, label, text):
    box = dashboard.page.get_by_role("textbox", name=label)
    box.fill(text)
    box.press("Enter")
    return dashboard.settle()


def rows(card):
    """The cells of a card's table, headings first."""
    return card.locator("table").evaluate("t => [...t.rows].map(r => [...r.cells].map(c => c.textContent))")


def facts(dashboard):
    card = dashboard.card("Summary")
    return dict(zip(card.locator("dt").all_inner_texts(), card.locator("dd").all_inner_texts(), strict=True))
