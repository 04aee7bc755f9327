"""A real JupyterLab with its default limits, for tests and benchmarks."""

import os
import secrets
from contextlib import contextmanager

import nbformat

from tests.browser import Dashboard, serving

LAB = [
    *("-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--log-level=ERROR"),
    *("--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
MEASURE_MESSAGES = """{
    const send = WebSocket.prototype.send
    window.largestMessage = 0
    WebSocket.prototype.send = function (data) {
        largestMessage = Math.max(largestMessage, data.byteLength ?? data.length)
        send.call(this, data)
    }
}"""
IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
EXECUTE = """code => jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute(
    {code: "", user_expressions: {value: code}}).done.then((reply) => reply.content.user_expressions.value)"""
APPEND_CELL = """source => {
    const {content} = jupyterapp.shell.currentWidget
    content.model.sharedModel.addCell({cell_type: "code", source, metadata: {trusted: true}})
    content.deselectAll()
    content.activeCellIndex = content.widgets.length - 1
}"""
SCROLL_TO_CELL = """async source => {
    const {content} = jupyterapp.shell.currentWidget
    const index = content.widgets.findIndex((cell) => cell.model.sharedModel.source.includes(source))
    await content.scrollToCell(content.widgets[index], "start")
    return content.widgets[index].node.id = `cell${index}`
}"""


@contextmanager
def opened(browser, notebook, folder):
    """A visitor who has the `notebook` open on an idle kernel."""
    nbformat.write(notebook, folder / "notebook.ipynb")
    token = secrets.token_hex()
    names = "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR", "IPYTHONDIR"
    env = os.environ | {"JUPYTER_TOKEN": token} | {name: str(folder / name) for name in names}
    with serving(*LAB, cwd=folder, env=env) as (_, url):
        visitor = Dashboard(browser, url, 1500, 1000)
        page = visitor.page
        page.on("console", lambda line: "Python failed" in line.text and visitor.problems.append(line.text))
        page.add_init_script(MEASURE_MESSAGES)
        page.goto(f"{url}/lab/tree/notebook.ipynb?token={token}")
        page.wait_for_function(IDLE)
        page.add_style_tag(content=".Toastify { display: none }")  # The offer of news would cover figures.
        yield visitor
        page.close()


def command(page, name):
    page.evaluate("name => jupyterapp.commands.execute(name).then(() => null)", name)


def evaluate(page, expression):
    """The value of a Python expression in the notebook's kernel, through JSON."""
    reply = page.evaluate(EXECUTE, f"__import__('IPython').display.JSON([{expression}])")
    assert reply["status"] == "ok", reply
    return reply["data"]["application/json"][0]


def output(page, source):
    """The output of the cell whose code contains `source`, scrolled into view."""
    return page.locator(f"#{page.evaluate(SCROLL_TO_CELL, source)}")


def run(page, code):
    """The output of a new last cell."""
    page.evaluate(APPEND_CELL, code)
    command(page, "notebook:run-cell")
    return output(page, code)


def card(cell, title):
    """Here and below by CSS, as finding a role among so many elements takes seconds."""
    return cell.locator(f'section[aria-label="{title}"]:visible')


def click(cell, text):
    cell.locator(f'button:text-is("{text}")').click()


def box(cell, label):
    return cell.locator(f'input[aria-label="{label}, typed"]')


def type_into(cell, label, value):
    """With real keys, as JupyterLab would like digits and Enter for itself."""
    box(cell, label).click(click_count=3)
    cell.page.keyboard.type(f"{value}\n")
