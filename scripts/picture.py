"""Remake docs/report.png from the demo. It needs Pillow, and `chromium` on PATH."""

import io
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from scripts import browser
from subagent_reuse.cli import demo
from subagent_reuse.report import html, summary
from subagent_reuse.store.scan import no_meter

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"

_WIDTH = 1100


def write_page(path: Path) -> None:
    with redirect_stdout(io.StringIO()), demo.told() as service:
        report, projects = summary.build(service, all_projects=False, meter=no_meter)
        html.write(str(path), report, projects)


if __name__ == "__main__":
    from PIL import Image

    if not browser.CHROMIUM:
        sys.exit("There is no chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder, browser.chromium() as chromium:
        write_page(path := Path(folder, "report.html"))
        page = chromium.new_page(viewport={"width": _WIDTH, "height": 800})
        page.goto(path.as_uri())
        last = page.locator(".panes").bounding_box()
        area = {"x": 0, "y": 0, "width": _WIDTH, "height": last["y"] + last["height"] + 8}
        shot = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=area)))
    shot.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(PICTURE, optimize=True)
