"""What a noxfile's test session installs and runs. It is a program, so only its plain values are read."""

import ast
import re
import warnings

from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.projects.python.steps import ProjectCommand

MAX_DEPTH = 5
SESSION_NAMES = [
    "tests",
    "test",
    "pytest",
    "unit",
    "unittest",
    "unit_tests",
    "run_tests",
    "cover",
    "coverage",
]
INSTALLS = {"install": ["pip", "install"], "run": [], "run_install": [], "run_always": []}


def parse_python(source: str) -> ast.Module:
    """Empty when it is malformed."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


class Values:
    """The strings that an expression stands for, as far as literals and plain assignments tell."""

    def __init__(self, module: ast.Module) -> None:
        assignments = (node for node in ast.walk(module) if isinstance(node, ast.Assign))
        self._names = {ast.unparse(node.targets[0]): node.value for node in assignments}

    def of(self, node: ast.AST, depth: int = 0) -> list[str]:
        inner: list[ast.expr] = []
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.Subscript(ast.Subscript(_, ast.Constant("dependency-groups")), ast.Constant(str(group))):
                return [f"--group={group}"]
            case ast.Call(ast.Attribute(_, "dependency_groups"), [_, *groups]):
                return [f"--group={name}" for group in groups for name in self.of(group, depth + 1)]
            case ast.Name(name) if name in self._names:
                inner = [self._names[name]]
            case ast.Starred(value):
                inner = [value]
            case ast.List(parts) | ast.Tuple(parts) | ast.BoolOp(_, parts):
                inner = parts
            case ast.BinOp(ast.List() | ast.Name() as left, ast.Add(), right):
                inner = [left, right]
        return (
            [text for part in inner[:50] for text in self.of(part, depth + 1)][:200]
            if depth < MAX_DEPTH
            else []
        )


def steps(files: Files) -> list[ProjectCommand]:
    module = parse_python(files.text("noxfile.py"))
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    names = [*SESSION_NAMES, *(name for name in functions if re.match(r"(run_|unit_?|py)?test", name))]
    source = files.text("noxfile.py").split("\n")
    names += [name for name, at in functions.items() if "pytest" in str(source[at.lineno : at.end_lineno])]
    session = next((functions[name] for name in names if name in functions), None)
    if session is None:
        return []
    helpers = [functions[name] for call in _calls(session) if (name := ast.unparse(call.func)) in functions]
    values = Values(module)
    found = []
    for call in (call for function in dict.fromkeys([*helpers, session]) for call in _calls(function)):
        if isinstance(call.func, ast.Attribute) and call.func.attr in INSTALLS:
            words = [text for argument in call.args for text in values.of(argument)]
            found.append(ProjectCommand([*INSTALLS[call.func.attr], *words], _env_of(call)))
    return found


def _calls(function: ast.FunctionDef) -> list[ast.Call]:
    return sorted(
        (node for node in ast.walk(function) if isinstance(node, ast.Call)), key=lambda call: call.lineno
    )


def _env_of(call: ast.Call) -> dict[str, str]:
    tables = [word.value for word in call.keywords if word.arg == "env" and isinstance(word.value, ast.Dict)]
    return {
        str(key.value): str(value.value)
        for table in tables
        for key, value in zip(table.keys, table.values, strict=True)
        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant)
    }
