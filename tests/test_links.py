"""Every link between the documents leads to a file, and to a heading in it."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def links(page):
    """Each target's file and anchor."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_link_is_broken():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*ROOT.glob("*.md"), *PAGES]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES} <= {target for target, _ in links(ROOT / "README.md")}


def test_every_module_that_the_architecture_names_exists():
    named = set(re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text()))
    files = [
        f"/{path.relative_to(ROOT)}" for folder in ("bot", "tests") for path in ROOT.glob(f"{folder}/**/*.py")
    ]

    assert len(named) > 20
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in files)] == []
