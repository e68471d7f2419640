import inspect
import json
import re

import pytest

from scripts import reference
from subagent_reuse import __version__, config, limits
from subagent_reuse.tools.catalog import TOOLS

ROOT = reference.DOCS.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(reference.DOCS.glob("*.md"))]


def page(name):
    return (reference.DOCS / name).read_text("utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_generated_parts_are_up_to_date_and_links_lead_somewhere(path):
    text = path.read_text("utf-8")
    assert reference.updated(text) == text, "Run `make docs`."
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            anchors = [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]
            assert anchor in anchors, f"{name}#{anchor}"


def test_every_tool_and_page_is_covered():
    assert re.findall(r"generated: (\w+)", page("tools.md")) == list(TOOLS)
    assert "generated: commands" in page("commands.md")
    assert [p.name for p in PAGES[2:] if f"docs/{p.name}" not in PAGES[0].read_text("utf-8")] == []


def test_every_variable_is_documented():
    names = set(re.findall(r'"((?:CLAUDE|SUBAGENT)_\w+)"', inspect.getsource(config)))
    assert len(names) >= 10
    assert [name for name in names if f"`{name}`" not in page("configuration.md")] == []


def test_every_limit_is_documented():
    for name, value in vars(limits).items():
        if name.isupper() and name != "MIB":
            written = f"{value // limits.MIB} MiB" if name.endswith("BYTES") else f"{value:,}"
            assert f"| {written} " in page("privacy-and-limits.md"), name


def test_the_plugin_has_the_packages_version():
    assert (
        json.loads((ROOT / ".claude-plugin" / "plugin.json").read_text())["version"] == __version__
    )
