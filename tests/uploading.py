"""What a visitor does on the Your data tab, for tests and benchmarks."""

TAB = "?tab=data"


def send(dashboard, label, file):
    """Give the upload box a path, or a name and a text."""
    if isinstance(file, tuple):
        content = file[1] if isinstance(file[1], bytes) else file[1].encode()
        file = {"name": file[0], "mimeType": "text/csv", "buffer": content}
    dashboard.page.get_by_label(label, exact=True).set_input_files(file)


def upload(dashboard, label, file):
    send(dashboard, label, file)
    dashboard.page.locator("[data-state=sending]").wait_for(state="detached")
    return dashboard.settle()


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
