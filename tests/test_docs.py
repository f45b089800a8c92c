"""The manual's code runs, its links lead somewhere, and its reference is whole."""

import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import certiclust

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
ANY_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return ANY_BLOCK.sub("", read(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if PYTHON_BLOCK.search(read(page))], ids=lambda page: page.name
)
def test_python_blocks_run_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    text, namespace = read(page), {"__name__": "__main__"}
    for block in PYTHON_BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # So that a traceback names the page's own line.
        exec(compile(padding + block[1], str(page), "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_reference_names_everything_public():
    for page, names in [
        ("reference.md", certiclust.__all__ + certiclust.instances.__all__ + certiclust.plots.__all__),
        ("reference.md", inspect.signature(certiclust.solve).parameters),
        ("models.md", certiclust.models.__all__),
    ]:
        quoted = " ".join(re.findall(r"`(.*?)`", prose(ROOT / "docs" / page)))
        assert set(names) - set(re.findall(r"\w+", quoted)) == set()
