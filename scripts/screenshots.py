"""Make the pictures in docs/images: python -m scripts.screenshots [NAME]..."""

import io
import sys

from PIL import Image

from tests.browser import ROOT, Dashboard, launched, serving

MAX_BYTES = 400_000
# The link, and the buttons to press there.
PICTURES = {
    "dashboard": ("", []),
    "dark": ("?theme=dark&scenario=2&stimulus=0.3&gain_sd=0.3", []),
    "beyond": ("?scenario=2&n_components=10&kernel=delayed&inhibition=0.3&estimator=recommended", []),
    "lesson": ("?lesson=hawkes", []),
    "your-data": ("?tab=data&example=neurons", []),
    "curves": ("?tab=curves", []),
}

if __name__ == "__main__":
    command = "-m", "panel", "serve", "app.py", "--address", "127.0.0.1", "--log-level", "warning"
    with serving(*command) as (_, address), launched() as browser:
        for name in sys.argv[1:] or PICTURES:
            query, buttons = PICTURES[name]
            visitor = Dashboard(browser.new_context(device_scale_factor=1.5), f"{address}/app").open(query)
            for button in buttons:
                visitor.click(button)
            visitor.page.wait_for_timeout(500)
            assert not visitor.problems and not visitor.error(), (visitor.problems, visitor.error())
            file = ROOT / "docs" / "images" / f"{name}.png"
            Image.open(io.BytesIO(visitor.page.screenshot())).save(file, optimize=True)
            print(f"{file.name}: {file.stat().st_size / 1000:.0f} kB")
            assert file.stat().st_size < MAX_BYTES
            visitor.page.close()
