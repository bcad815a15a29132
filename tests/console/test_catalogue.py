"""What the console asks of its sentences, beyond tests/publish/test_catalogue.py."""

import re

from jinja2 import Environment, nodes

from flowkeeper.console.rendering import FOLDER
from tests.support.catalogue import catalogue, forms, refuse, shown, template

# Markup, code, and names that are the same in both languages.
NOT_PROSE = re.compile(
    r"<(code|kbd|pre)\b.*?</\1>|<[^>]*>|&\w+;|\b(Flowkeeper|GitHub|PDF|Word|Excel|CSV|HTML|Markdown|JSON|YAML)\b",
    re.DOTALL,
)


def test_no_sentence_holds_what_a_page_would_take_for_markup():
    texts = (text for each in catalogue("console") for text in (*forms(each.id), *forms(each.string)))

    refuse(f'No < or " in: {text}' for text in texts if re.search('[<"]', text))


def unmarked(tree):
    outputs = (node for output in tree.find_all(nodes.Output) for node in output.nodes)
    text = " ".join(text for node in outputs for _, text in shown(node))
    return re.findall(r"[A-Za-z]{2,}[^\n]*", NOT_PROSE.sub("\n", text))


def test_no_template_has_english_that_is_not_marked():
    assert unmarked(Environment().parse('<p class="{{ "a" if it }} b">{{ name or "Nobody" }}</p>'))
    refuse(
        f"{path.relative_to(FOLDER)}: mark {text!r} with _()"
        for path in FOLDER.glob("templates/**/*.html")
        for text in unmarked(template(path))
    )
