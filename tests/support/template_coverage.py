"""Finds the parts of Jinja templates that are never rendered.

A part is a template, a macro, a loop's body or `else`, an arm of an `if`, or a value of `a if b else c`.
"""

from collections import Counter

from jinja2 import nodes
from jinja2.compiler import CodeGenerator
from jinja2.visitor import NodeTransformer


class _Marker(NodeTransformer):
    """Makes each part report itself when it is rendered."""

    def __init__(self, template):
        self.template, self.parts, self._on_line = template, set(), Counter()

    def _report(self, kind, node):
        self._on_line[kind, node.lineno] += 1
        part = self.template, node.lineno, f"{kind} {self._on_line[kind, node.lineno]}"
        self.parts.add(part)
        report = nodes.EnvironmentAttribute("report_part")
        return nodes.Call(report, [nodes.Const(part)], [], None, None).set_lineno(node.lineno)

    def generic_visit(self, node):
        super().generic_visit(node)
        if isinstance(node, nodes.Template | nodes.Macro | nodes.If | nodes.For):
            node.body.insert(0, nodes.ExprStmt(self._report(type(node).__name__.lower(), node)))
        if isinstance(node, nodes.If | nodes.For) and node.else_:
            node.else_.insert(0, nodes.ExprStmt(self._report("else", node.else_[0])))
        if isinstance(node, nodes.CondExpr):
            node.expr1 = nodes.Or(self._report("value if true", node), node.expr1)
            node.expr2 = node.expr2 and nodes.Or(self._report("value if false", node), node.expr2)
        return node


class _Generator(CodeGenerator):
    def visit_Template(self, node, frame=None):
        super().visit_Template(_Marker(self.name).visit(node).set_environment(self.environment), frame)


class TemplateCoverage:
    """The environments must not have compiled anything yet."""

    def __init__(self, *environments):
        self.rendered, self._environment = set(), environments[0]
        for environment in environments:
            environment.code_generator_class = _Generator
            environment.bytecode_cache = None
            environment.report_part = self.rendered.add

    def missed(self, templates):
        environment, found = self._environment, []
        for name in templates:
            source, marker = environment.loader.get_source(environment, name)[0], _Marker(name)
            marker.visit(environment.parse(source))
            for _, line, kind in sorted(marker.parts - self.rendered):
                found.append(f"{name}:{line} ({kind}): {source.splitlines()[line - 1].strip()[:120]}")
        return found
