"""What FlowForge takes a flow to mean where the file doesn't say so."""

from collections.abc import Callable

from flowkeeper.definitions.errors import Location
from flowkeeper.definitions.flow import Flow, Size, Stage
from flowkeeper.definitions.names import quoted, suggestion
from flowkeeper.definitions.role import Role


def with_sound_sizes(flow: Flow) -> tuple[Flow, list[tuple[Location, str]]]:
    """A size leaves out no approvers and no part of a failure loop. Warns of each name passed over."""
    ids = [stage.id for stage in flow.stages]
    loose = {stage.id for stage in flow.stages if not stage.on_fail and not stage.run_only_when_jumped_to}
    guarded = {stage.id for stage in flow.stages if stage.approvers.limits}
    loose -= guarded

    def why_not(target: str) -> str:
        if target in guarded:
            return f"`{target}` has approvers, so it runs at every size."
        if target in ids:
            return f"`{target}` is part of a failure loop, so it runs at every size."
        return f"There is no stage {quoted(target)} to skip. {suggestion(target, ids)}"

    warnings: list[tuple[Location, str]] = [
        (("sizes", name, "skip", index), why_not(target))
        for name, size in flow.sizes.items()
        for index, target in enumerate(size.skip)
        if target not in loose
    ]
    sizes = {
        name: Size(skip=[each for each in size.skip if each in loose]) for name, size in flow.sizes.items()
    }
    return flow.model_copy(update={"sizes": sizes}), warnings


def with_audited_reports(flow: Flow, role_of: Callable[[str], Role]) -> Flow:
    """Where nothing is changed, the result is the report that a tester audits, whatever its verdict."""
    if any((stage.writes or role_of(stage.agent).writes) != "none" for stage in flow.stages if stage.agent):
        return flow
    audited = {
        stage.on_fail for stage in flow.stages if stage.agent == "tester" and stage.on_fail != stage.id
    }

    def as_report(stage: Stage) -> Stage:
        implied = {"publish": "comment", "continue_on_fail": stage.agent == "tester" and not stage.on_fail}
        return stage.model_copy(update={k: v for k, v in implied.items() if k not in stage.model_fields_set})

    stages = [as_report(stage) if stage.id in audited else stage for stage in flow.stages]
    return flow.model_copy(update={"stages": stages})
