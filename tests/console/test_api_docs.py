import re
from pathlib import Path

from tests.support.signing_in import signed_in

PAGE = Path(__file__).parents[2] / "docs/api.md"


def without_names(path):
    return re.sub(r"\{\w+\}", "{}", path)


def test_the_docs_list_exactly_the_routes_that_the_description_has(bench):
    with signed_in(bench) as browser:
        paths = browser.get("/api/openapi.json").json()["paths"]
    served = {
        f"{method.upper()} {without_names(path)}" for path, methods in paths.items() for method in methods
    }

    listed = re.findall(r"`((?:GET|POST) /api/[^`?]*)", PAGE.read_text())

    assert set(map(without_names, listed)) == served | {"GET /api/openapi.json"}
