"""One flow, as a list of stages or as a Mermaid graph, with the gates that this checkout would give it."""

import re
from collections.abc import Iterator
from itertools import groupby

from flowkeeper.definitions.catalog import Catalog
from flowkeeper.definitions.flow import Stage
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.spec import RunSpec, Subject
from flowkeeper.publish.status import title_of

_GATES = {"review": "a person approves", "ai": "the critic approves"}
# All but letters, digits and a little punctuation. Mermaid obeys `direction TB` even inside quotes.
_NOT_PLAIN = re.compile(r"[^\w ,?'-]|_|(?<!\w)-|-(?!\w)|(?<=direction) ")


def plan_of(catalog: Catalog, name: str) -> Plan:
    """Of a run on an issue with no options. Its route depends on nothing else in a spec."""
    flow, subject = catalog.flow(name), Subject(kind="issue", repository="", title="")
    parts = {"flow": flow, "roles": catalog.roles_for(flow), "config": catalog.config, "subject": subject}
    return Plan(RunSpec.model_construct(**parts))  # type: ignore[arg-type]


def _work(stage: Stage) -> str:
    doer = "a person" if stage.actor == "human" else stage.agent
    doers = [f"{doer} for each subtask" if stage.subtasks else doer] if doer else []
    return ", ".join(
        step if isinstance(step, str) else "a command" for step in (*stage.pre, *doers, *stage.post)
    )


def stage_rows(plan: Plan) -> Iterator[tuple[str, str]]:
    for stage in plan.stages:
        beside = ", ".join(each.id for each in plan.group(stage) if each != stage)
        parts = (
            _work(stage),
            beside and f"beside {beside}",
            stage.run_only_when_jumped_to and "only when needed",
            stage.on_fail and f"on failure, {stage.on_fail} (at most {stage.max_loops})",
            _GATES.get(plan.gate(stage)),
            stage.next and f"then {stage.next}",
        )
        yield stage.id, "; ".join(part for part in parts if part)


def mermaid(plan: Plan) -> str:
    # A stage's id could be one of Mermaid's own words, such as `end`.
    nodes = {stage.id: f"s{index}" for index, stage in enumerate(plan.stages)}
    lines = ['begin(["Start"])']
    for _, members in groupby(plan.stages, lambda stage: plan.group(stage)[0].id):
        group = list(members)
        drawn = [line for stage in group for line in _nodes(plan, stage, nodes[stage.id])]
        if len(group) > 1:
            opening = f'subgraph {nodes[group[0].id]}group ["{_text(group[0].parallel or "")}"]'
            drawn = [opening, *(f"  {line}" for line in drawn), "end"]
        lines += drawn

    def entries(stage: Stage | None) -> str:
        return " & ".join(nodes[each.id] for each in plan.group(stage)) if stage else "finish"

    lines += ['finish(["Done"])', f"begin --> {entries(plan.after(None))}"]
    for stage in plan.stages:
        node = nodes[stage.id]
        way_out = f"{node}gate" if plan.gate(stage) in _GATES else node
        lines.append(f"{way_out} --> {entries(plan.after(plan.group(stage)[-1]))}")
        if stage.on_fail:
            lines.append(f'{node} -. "on failure, at most {stage.max_loops}" .-> {nodes[stage.on_fail]}')
    return "\n  ".join(["flowchart TD", *lines])


def _nodes(plan: Plan, stage: Stage, node: str) -> Iterator[str]:
    opening, closing = (
        ("[/", "/]") if stage.actor == "human" else ("[[", "]]") if stage.subtasks else ("[", "]")
    )
    yield f'{node}{opening}"{_text(title_of(stage))}<br>{_text(_work(stage))}"{closing}'
    if gate := _GATES.get(plan.gate(stage)):
        yield f'{node} --> {node}gate{{{{"{gate}"}}}}'


def _text(words: str) -> str:
    return _NOT_PLAIN.sub(lambda found: f"#{ord(found[0])};", " ".join(words.split())) or " "
