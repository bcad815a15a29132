"""What publish/templates can say, and what of it has been said."""

import re
from collections import defaultdict

from jinja2 import nodes
from jinja2.runtime import Macro

from flowkeeper.publish.i18n import LOCALE, phrases
from tests.support.catalogue import PLACEHOLDER, shown, template

TEMPLATES = LOCALE.parent / "publish/templates"


def macros(file):
    return {macro.name: macro for macro in template(TEMPLATES / file).find_all(nodes.Macro)}


def sentences(macro):
    """Each with its line, and the patterns of which one matches wherever it is said."""
    for call in macro.find_all(nodes.Call):
        if (mark := getattr(call.node, "name", "")) in ("_", "ngettext"):
            english = [each.value for each in call.args[: 1 if mark == "_" else 2]]
            forms = {*english, phrases("ar").translations.gettext(english[0])}
            yield call.lineno, english[0], [PLACEHOLDER.split(form)[::2] for form in forms]
    # Agents are told things in English only, so those sentences are not marked.
    for output in macro.find_all(nodes.Output):
        for line, text in (found for node in output.nodes for found in shown(node)):
            if re.search("[A-Za-z]{2}", text):
                yield line, text.strip(), [[text.strip()]]


class Said:
    """Keeps all that each macro gives, whoever calls it."""

    def __init__(self, monkeypatch):
        self._texts, invoke = defaultdict(set), Macro._invoke

        def kept(macro, *args):
            text = invoke(macro, *args)
            self._texts[macro._func.__globals__["name"], macro.name].add(text)
            return text

        monkeypatch.setattr(Macro, "_invoke", kept)

    def never(self, files):
        for file in files:
            for name, macro in macros(file).items():
                if not (texts := self._texts[file, name]):
                    yield f"Never rendered, in {file}:{macro.lineno}: the macro {name}"
                    continue
                for line, english, forms in sentences(macro):
                    pattern = re.compile("|".join(_pattern(parts) for parts in forms), re.S)
                    if not any(map(pattern.search, texts)):
                        yield f"Never rendered, in {file}:{line}: {english}"


def _pattern(parts):
    return ".+?".join(map(re.escape, parts)).removeprefix(".+?")
