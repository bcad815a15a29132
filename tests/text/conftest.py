from dataclasses import dataclass, field
from html.parser import HTMLParser

import cmarkgfm
import pytest


@dataclass
class Page:
    """What GitHub's own parser makes of some Markdown."""

    html: str
    tags: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    code: list[str] = field(default_factory=list)


class Reader(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.page = page
        self.inside = None

    def handle_starttag(self, tag, attrs):
        self.page.tags.append(tag)
        if tag in ("a", "code"):
            self.inside = tag

    def handle_endtag(self, tag):
        if tag in ("a", "code"):
            self.inside = None

    def handle_comment(self, data):
        self.page.tags.append("comment")

    def handle_data(self, data):
        if self.inside != "a":
            (self.page.code if self.inside else self.page.prose).append(data)


@pytest.fixture(scope="session")
def render():
    def render(markdown):
        options = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
        page = Page(cmarkgfm.github_flavored_markdown_to_html(markdown, options))
        reader = Reader(page)
        reader.feed(page.html)
        reader.close()
        return page

    return render
