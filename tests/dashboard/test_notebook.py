"""The dashboard inside a real JupyterLab."""

import os
import secrets
import shutil

from tests.browser import ROOT, Dashboard, serving

SHOWN = """size => window.Bokeh?.documents?.some((doc) => [...doc.all_models]
    .some((model) => model.name === "matrices" && model.data.size[0] === size))"""


def test_the_embedded_dashboard_follows_code_and_controls(chromium, tmp_path):
    shutil.copy(ROOT / "notebooks" / "explorer.ipynb", tmp_path)
    token = secrets.token_hex()
    folders = "JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTERLAB_WORKSPACES_DIR", "IPYTHONDIR"
    env = os.environ | {"JUPYTER_TOKEN": token} | {name: str(tmp_path / name) for name in folders}
    lab = [
        *("-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--log-level=ERROR"),
        *("--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with serving(*lab, cwd=tmp_path, env=env) as (_, url):
        visitor = Dashboard(chromium, url, 1500, 1400)
        page = visitor.page
        page.goto(f"{url}/lab/tree/explorer.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
        )

        def run_cells(count):
            for _ in range(count):
                page.evaluate("() => jupyterapp.commands.execute('notebook:run-cell-and-select-next')")

        run_cells(3)
        page.wait_for_function(SHOWN, arg=10)
        run_cells(2)
        page.wait_for_function(SHOWN, arg=12)
        box = page.get_by_label("Components M, typed")
        box.click(click_count=3)
        box.press_sequentially("7\n")
        page.wait_for_function(SHOWN, arg=7)
        page.get_by_text("Held-out paths chose").wait_for()
        page.locator(".status[data-state=busy]").wait_for(state="detached")
        assert len(visitor.data("errors")["method"]) == 5 and "7" in visitor.copied()
        visitor.page.get_by_role("tab", name="Curves").click()
        page.locator(".note", has_text="MSPE").first.wait_for()
        assert not visitor.problems
        page.close()
