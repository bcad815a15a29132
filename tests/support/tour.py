"""Visits pages of a console in this process, where it can be seen which parts of its templates they use."""

import html
import re
from contextlib import contextmanager

import nh3
import pytest

from flowkeeper.console import rendering
from flowkeeper.console.app import console_app
from flowkeeper.github.credentials import load_credentials
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.server.wiring import Bot
from flowkeeper.settings import Settings
from tests.support.signing_in import client, signed_in
from tests.support.template_coverage import TemplateCoverage

# A value that was not put in, or one of Python's that was.
UNFILLED = re.compile(r"\{[a-z_]+\}|\bNone\b(?! yet)|\bUndefined\b|<[\w.]+ object|\*\*")


def words_in(page):
    return " ".join(
        html.unescape(nh3.clean(re.sub(r"</(?!strong|code|bdi)", " </", page), tags=set())).split()
    )


class Tour:
    def __init__(self, bench, bot, url, coverage):
        self.bench, self.bot, self.url, self.coverage = bench, bot, url, coverage
        self.faults = []
        # The address and HTML of each page that had something to say, or showed a part for the first time.
        self.kept = []
        self._browser = client(bench)

    def sign_in(self, login):
        """With no login, it signs out."""
        self._browser.close()
        self._browser = signed_in(self.bench, login) if login else client(self.bench)
        return self._browser

    def request(self, address, form=None, language="en"):
        headers = {"accept-language": language, "origin": self.bench.service.url}
        method = "GET" if form is None else "POST"
        return self._browser.request(
            method, self.url + address, data=form, headers=headers, follow_redirects=True
        )

    def visit(self, address, says="", status=200, form=None):
        """Notes what is wrong, so that one run tells of every page."""
        known = len(self.coverage.rendered)
        answers = [self.request(address, form)]
        words = words_in(answers[0].text)
        if says not in words:
            self.faults.append(f"{address} doesn't say {says!r}: {words[-1200:]}")
        is_novel = len(self.coverage.rendered) > known
        if is_novel and form is None:
            answers.append(self.request(address, language="ar"))
        if is_novel or says:
            self.kept += [(address, each.text) for each in answers if each.text.startswith("<!doctype")]
        for answer in answers:
            if answer.status_code != status:
                self.faults.append(f"{address} answers {answer.status_code}")
            if found := UNFILLED.search(words_in(answer.text)):
                self.faults.append(f"{address} shows {found[0]!r}")
        return answers[0].text

    def follow(self, address):
        """Asks for the fragments that keep a page up to date."""
        page = self.request(address).text
        if not (found := re.search(r'data-live="([^"]*)"', page)):
            self.faults.append(f"{address} is not live: {words_in(page)[-1200:]}")
            return
        live = html.unescape(found[1])
        answer = self.request(live)
        parts = answer.json()["parts"] if answer.is_success else {}
        if not parts or any(f'id="{name}"' not in page for name in parts):
            self.faults.append(f"{live} answers {answer.status_code} with {list(parts)}")


@contextmanager
def touring(bench, folder):
    """The console shares the service's database, as a second web process would."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in bench.service.environment.items():
            patch.setenv(name, value)
        patch.setenv("FLOWKEEPER_DATA_DIR", str(folder))
        settings = Settings()
    bot = Bot(settings, load_credentials(settings), bench.database)
    rendering._environment.cache_clear()
    coverage = TemplateCoverage(*map(rendering._environment, ("en", "ar")))
    try:
        with serve_in_thread(console_app(bot)) as url:
            tour = Tour(bench, bot, url, coverage)
            yield tour
            tour.sign_in(None).close()
    finally:
        rendering._environment.cache_clear()
