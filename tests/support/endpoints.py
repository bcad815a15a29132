"""The endpoints of GitHub's API that Flowkeeper calls, as its source says."""

import ast
import functools
import re
from itertools import pairwise
from pathlib import Path

import flowkeeper
from flowkeeper.playground.github.api import METHODS, REST

REPO, SIGN_IN = "/repos/{}/{}", "/login/oauth/access_token"
# Stands for what a function was given as `path`.
GIVEN = "{path}"
# Where the source and a route name the same thing differently.
SPELLINGS = {
    r"^/repos/({owner}/)?{\w*}": "~",
    "^{graphql_url}": "/graphql",
    "^{github_url}": "",
    "/git/refs/heads/": "/git/refs/",
    r"/workflows/[^/]+": "/workflows/{}",
}


def name_of(method, route):
    """As in `GET ~/pulls/{}`, where `~` is a repository."""
    return f"{method} {re.sub(r'{[^}]*}', '{}', route).replace(REPO, '~')}"


def _pattern(route):
    """Only a file's path and a ref's name are sent with their slashes."""
    route = re.sub(r"(?<=/contents/){.*|(?<=/git/refs/){.*", ".+", route)
    return re.compile(re.sub(r"{[^}]*}", "[^/]+", re.sub(r"{\w+:int}", r"\\d+", route)))


ROUTES = [(each.method, each.route) for each in REST] + [("POST", "/graphql"), ("POST", SIGN_IN)]
PATTERNS = {name_of(method, route): (method, _pattern(route)) for method, route in ROUTES}


def endpoint_of(method, path):
    found = (name for name, (verb, pattern) in PATTERNS.items() if verb == method and pattern.fullmatch(path))
    return next(found, None)


@functools.cache
def called():
    package = Path(flowkeeper.__file__).parent
    sources = (
        each.read_text() for each in package.rglob("*.py") if package / "playground" not in each.parents
    )
    return calls_in(each for each in sources if re.search(r"flowkeeper\.github|\b_?(repo|app)\.", each))


def calls_in(sources):
    """A call that fits none of the playground's routes is named by its text, with a question mark."""
    calls = [each for source in sources for each in _calls(ast.parse(source))]
    requests = [
        (function, method, path)
        for function, _, arguments in calls
        for method, path in pairwise(arguments)
        if method in METHODS
    ]
    found = set()
    for function, method, path in requests:
        # A function such as `pages` only passes a path on, so its callers name the endpoints.
        if path.endswith(GIVEN) and not path.endswith(f"/{GIVEN}"):
            requests += [
                (caller, method, path.replace(GIVEN, _path_in(given)))
                for caller, name, given in calls
                if name == function != caller
            ]
        else:
            found |= _endpoints(method, path)
    return found


def _path_in(arguments):
    return next((each for each in arguments if "/" in each or each == GIVEN), "{}")


def _endpoints(method, path):
    known = path
    for written, meant in SPELLINGS.items():
        known = re.sub(written, meant, known)
    pattern = re.escape(re.sub(r"{\w*}", "{}", known.removeprefix(GIVEN)))
    # What comes before `/reactions` can be several things.
    start = ".*" if known.startswith(GIVEN) else "~?"
    return {name for name in PATTERNS if re.fullmatch(f"{method} {start}{pattern}", name)} or {
        f"{method} {path}?"
    }


def _calls(module):
    """Each call's enclosing function, the name that it calls, and its arguments as text."""
    for holder in module.body:
        for scope in holder.body if isinstance(holder, ast.ClassDef) else [holder]:
            values = _assigned(module.body) | _assigned(ast.walk(scope))
            for call in (each for each in ast.walk(scope) if isinstance(each, ast.Call)):
                owner, _, name = ast.unparse(call.func).rpartition(".")
                verb = [name.upper()] if owner in ("requests", "httpx") else []
                yield getattr(scope, "name", ""), name, verb + [_text(each, values) for each in call.args]


def _assigned(nodes):
    return {
        ast.unparse(node.targets[0]): node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant | ast.JoinedStr)
    }


def _text(node, values):
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(parts):
            return "".join(_text(part, values) for part in parts)
        case ast.FormattedValue(value):
            return _text(value, values)
        case ast.Name(name) if name in values:
            return _text(values[name], {key: value for key, value in values.items() if key != name})
        case ast.Name(name) | ast.Attribute(attr=name):
            return f"{{{name}}}"
    return "{}"
