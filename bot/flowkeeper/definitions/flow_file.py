"""Reading a flow, and the rules that tie its stages to each other and to their roles."""

from collections.abc import Callable, Collection

from flowkeeper.definitions.document import Document
from flowkeeper.definitions.errors import FieldErrors, Location
from flowkeeper.definitions.flow import VERIFYING_STEPS, Flow, Size, Stage
from flowkeeper.definitions.names import COMMAND_WORDS, no_role, quoted, suggestion
from flowkeeper.definitions.role import Role
from flowkeeper.definitions.stage_rules import misplaced
from flowkeeper.message import Message

_RoleOf = Callable[[str], Role]
# Gives warnings about a flow's `providers`. Which names exist depends on the operator's settings.
ProviderCheck = Callable[[list[str]], list[Message]]


def read_flow(
    document: Document, role_names: Collection[str], role_of: _RoleOf, check_providers: ProviderCheck | None
) -> tuple[Flow, list[str]]:
    """The flow and its warnings."""
    flow = document.validate(Flow)
    document.check_name(flow.name)
    flow, unskipped = _with_sound_sizes(flow)
    # In this order: each rule relies on the names that those before it checked.
    for faults in (_naming(flow, role_names), _routing(flow), misplaced(flow, role_of), _skipping(flow)):
        document.refuse_any(faults)
    of_providers = check_providers(flow.providers) if check_providers and flow.providers else []
    warnings = [document.warning(("providers",), message) for message in of_providers]
    doubts = (*unskipped, *_without_effect(flow), *_too_early(flow, role_of))
    warnings += [document.warning(at, message) for at, message in doubts]
    return _with_audited_reports(flow, role_of), warnings


def _naming(flow: Flow, role_names: Collection[str]) -> FieldErrors:
    if flow.name in COMMAND_WORDS:
        yield (
            ("name",),
            Message("`/flow {flow}` is a command. Give the flow and its file another name.", flow.name),
        )
    ids = [stage.id for stage in flow.stages]
    references: list[tuple[Location, str | None]] = []
    for index, stage in enumerate(flow.stages):
        at = ("stages", index)
        # Ids become file names, and some file systems ignore letter case.
        if stage.id.lower() in map(str.lower, ids[:index]):
            yield (
                (*at, "id"),
                Message("An earlier stage is also called `{stage}`. Give each its own id.", stage.id),
            )
        if stage.agent is None and not stage.pre and stage.actor == "agent":
            yield (
                (*at, "agent"),
                Message("`{stage}` has nothing to do. Give it an `agent`, or steps in `pre`.", stage.id),
            )
        if stage.agent is not None and stage.agent not in role_names:
            yield (*at, "agent"), no_role(stage.agent, role_names)
        references += [((*at, "onFail"), stage.on_fail), ((*at, "next"), stage.next)]
        references.append(((*at, "secondOpinion"), stage.second_opinion))
    for place, target in references:
        if target is not None and target not in ids:
            yield place, Message("There is no stage {name}. {hint}", quoted(target), suggestion(target, ids))


def _routing(flow: Flow) -> FieldErrors:
    if all(stage.run_only_when_jumped_to for stage in flow.stages):
        yield (
            ("stages", 0, "runOnlyWhenJumpedTo"),
            Message("No stage can start. Remove `runOnlyWhenJumpedTo` from one."),
        )
    after = _successors(flow)
    for index, stage in enumerate(flow.stages):
        path = [stage.id]
        while (following := after[path[-1]]) and following not in path:
            path.append(following)
        if stage.next and following == stage.id:
            circle = " → ".join([*path, stage.id])
            yield (
                ("stages", index, "next"),
                Message(
                    "The run would never end: {circle}."
                    " Remove this `next`, or mark a stage that only repairs as `runOnlyWhenJumpedTo`.",
                    circle,
                ),
            )


def _successors(flow: Flow) -> dict[str, str | None]:
    """Where a run goes when each stage succeeds."""
    after = {}
    in_order = None
    for stage in reversed(flow.stages):
        after[stage.id] = stage.next or in_order
        if not stage.run_only_when_jumped_to:
            in_order = stage.id
    return after


def _skipping(flow: Flow) -> FieldErrors:
    verifying = {stage.id for stage in flow.stages if _verifies(stage)}
    for index, stage in enumerate(flow.stages):
        if stage.skippable and stage.id in verifying:
            yield (
                ("stages", index, "skippable"),
                Message("`{stage}` verifies the work. Remove `skippable`.", stage.id),
            )
    for name, size in flow.sizes.items():
        at = ("sizes", name, "skip")
        for target in size.skip:
            if target in verifying:
                yield at, Message("`{stage}` verifies the work, so no size can skip it. Take it out.", target)
        if all(stage.run_only_when_jumped_to or stage.id in size.skip for stage in flow.stages):
            yield at, Message("The size `{name}` skips every stage. Leave one in.", name)


def _verifies(stage: Stage) -> bool:
    return stage.agent == "tester" or any(step in VERIFYING_STEPS for step in stage.steps)


def _without_effect(flow: Flow) -> FieldErrors:
    targets = {target for stage in flow.stages for target in (stage.on_fail, stage.next)}
    for index, stage in enumerate(flow.stages):
        if stage.run_only_when_jumped_to and stage.id not in targets:
            message = Message("`{stage}` never runs, because no `onFail` or `next` names it.", stage.id)
            yield ("stages", index, "runOnlyWhenJumpedTo"), message


def _too_early(flow: Flow, role_of: _RoleOf) -> FieldErrors:
    """Stages that are about the change, and that a run meets before the change is made."""
    after, by_id = _successors(flow), {stage.id: stage for stage in flow.stages}
    path = [next(stage for stage in flow.stages if not stage.run_only_when_jumped_to)]
    while (following := after[path[-1].id]) and by_id[following] not in path:
        path.append(by_id[following])
    writes = {each.id: each.writes or role_of(each.agent).writes for each in path if each.agent}
    writers = [stage for stage in path if writes.get(stage.id, "none") != "none"]
    coders = [stage for stage in writers if writes[stage.id] == "all"]
    shippers = [stage for stage in path if stage.agent == "shipper"]
    judges = [stage for stage in path if stage.agent == "tester" or "proof" in stage.steps]
    if shippers and writers and path.index(shippers[-1]) < path.index(writers[-1]):
        yield (
            ("stages", flow.stages.index(shippers[-1])),
            Message(
                "`{stage}` describes the change before `{writer}` has made it. Move it after that stage.",
                shippers[-1].id,
                writers[-1].id,
            ),
        )
    if judges and coders and path.index(judges[-1]) < path.index(coders[0]):
        yield (
            ("stages", flow.stages.index(judges[-1])),
            Message(
                "`{stage}` checks the change before `{writer}` has made it. Move it after that stage.",
                judges[-1].id,
                coders[0].id,
            ),
        )


def _with_sound_sizes(flow: Flow) -> tuple[Flow, list[tuple[Location, Message]]]:
    """A size leaves out no approvers and no part of a failure loop. Warns of each name passed over."""
    ids = [stage.id for stage in flow.stages]
    loose = {stage.id for stage in flow.stages if not stage.on_fail and not stage.run_only_when_jumped_to}
    guarded = {stage.id for stage in flow.stages if stage.approvers.limits}
    loose -= guarded

    def why_not(target: str) -> Message:
        if target in guarded:
            return Message("`{stage}` has approvers, so it runs at every size.", target)
        if target in ids:
            return Message("`{stage}` is part of a failure loop, so it runs at every size.", target)
        return Message("There is no stage {name} to skip. {hint}", quoted(target), suggestion(target, ids))

    warnings: list[tuple[Location, Message]] = [
        (("sizes", name, "skip", index), why_not(target))
        for name, size in flow.sizes.items()
        for index, target in enumerate(size.skip)
        if target not in loose
    ]
    sizes = {
        name: Size(skip=[each for each in size.skip if each in loose]) for name, size in flow.sizes.items()
    }
    return flow.model_copy(update={"sizes": sizes}), warnings


def _with_audited_reports(flow: Flow, role_of: Callable[[str], Role]) -> Flow:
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
