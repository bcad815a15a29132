"""Steps and keys that only make sense on some stages, or after others."""

from collections.abc import Callable
from dataclasses import dataclass

from flowkeeper.definitions.errors import FieldErrors
from flowkeeper.definitions.flow import VERIFYING_STEPS, Flow, Stage
from flowkeeper.definitions.format import Writes
from flowkeeper.definitions.role import Role
from flowkeeper.message import Message

# These move the whole run, or wait for a person, so no other stage can be at work meanwhile.
_ALONE = ("ci", "subtasks", *(step for step in VERIFYING_STEPS if step != "checks"))


@dataclass(frozen=True)
class _Place:
    flow: Flow
    stage: Stage
    writes: Writes
    earlier: list[Stage]
    # Earlier stages that write tests and always run.
    test_writers: list[Stage]


def misplaced(flow: Flow, role_of: Callable[[str], Role]) -> FieldErrors:
    sized_out = {target for size in flow.sizes.values() for target in size.skip}
    test_writers: list[Stage] = []
    for index, stage in enumerate(flow.stages):
        writes = stage.writes or (role_of(stage.agent).writes if stage.agent else "none")
        place = _Place(flow, stage, writes, flow.stages[:index], test_writers)
        for at, message in (*_steps(place), *_keys(place), *_group(place)):
            yield ("stages", index, *at), message
        optional = stage.skippable or stage.run_only_when_jumped_to or stage.id in sized_out
        if writes == "tests" and not optional:
            test_writers.append(stage)


def _steps(place: _Place) -> FieldErrors:
    for key, steps in (("pre", place.stage.pre), ("post", place.stage.post)):
        for index, step in enumerate(steps):
            if isinstance(step, str) and (message := _objection(place, step, key)):
                yield (key, index), message


def _objection(place: _Place, step: str, key: str) -> Message | None:
    stage, writes = place.stage, place.writes
    has_pins = any("passes-before" in each.post for each in place.test_writers)
    if step in ("fails-before", "passes-before", "can-fail") and not (writes == "tests" and key == "post"):
        return Message("`{step}` runs new tests. Put it in `post` of a stage with `writes: tests`.", step)
    if step == "ci" and not (key == "pre" and stage.agent and writes != "none"):
        return Message("`{step}` finds failures to fix. Put it in `pre` of a stage whose agent writes.", step)
    if step == "proof" and not (place.test_writers or place.flow.only_proves):
        return Message(
            "`{step}` needs an earlier stage with `writes: tests` that always runs. Add one.", step
        )
    if step in ("pinned", "benchmark") and not has_pins:
        return Message(
            "`{step}` needs an earlier stage with `passes-before` that always runs. Add one.", step
        )
    if step == "subtasks" and key == "pre" and not place.flow.reads:
        return Message(
            "`{step}` in `pre` reads the plan that the run was given. Give the flow `reads: approved-plan`.",
            step,
        )
    if step == "answer" and not (key == "post" and _only_reads(place)):
        return Message(
            "`{step}` replies to a question. Put it in `post` of a public flow's only stage, whose agent has"
            " `writes: none`, and which waits for nobody.",
            step,
        )
    reads_answer = step in ("findings", "rubric", "rerun", "can-fail") or (step, key) == ("subtasks", "post")
    if reads_answer and not (stage.agent and key == "post"):
        return Message("`{step}` reads an agent's answer. Put it in `post` of a stage with an `agent`.", step)
    return None


def _only_reads(place: _Place) -> bool:
    stage, flow = place.stage, place.flow
    waits = stage.runs_on == "external" or stage.approvers.limits or stage.gate not in (None, "auto")
    is_alone = len(flow.stages) == 1 and flow.disclosure == "public"
    return (
        is_alone
        and bool(stage.agent)
        and place.writes == "none"
        and not (waits or stage.keep or stage.continue_on_fail)
    )


def _keys(place: _Place) -> FieldErrors:
    stage, earlier = place.stage, place.earlier
    if stage.actor == "human" and stage.agent:
        yield ("actor",), Message("A person does this stage. Remove its `agent`.")
    if stage.runs_on == "external" and stage.agent in (None, "critic"):
        yield (
            ("runsOn",),
            Message("A writer's own agent takes an `agent`'s place, but never the critic's. Name a role."),
        )
    if stage.subtasks and not (stage.agent and place.writes == "all"):
        yield ("subtasks",), Message("Subtasks change code. Give the stage an `agent` with `writes: all`.")
    elif stage.subtasks and not any("subtasks" in each.steps for each in earlier):
        yield (
            ("subtasks",),
            Message("No earlier stage lists subtasks. Put `subtasks` in `post` of the one that plans."),
        )
    if stage.second_opinion and not any(each.id == stage.second_opinion and each.agent for each in earlier):
        yield ("secondOpinion",), Message("`secondOpinion` names an earlier stage that has an `agent`.")
    if stage.publish == "review" and "findings" not in stage.post:
        yield ("publish",), Message("A review is made of findings. Put `findings` in this stage's `post`.")
    if stage.continue_on_fail and stage.on_fail:
        yield (
            ("continueOnFail",),
            Message("A failure either goes to `onFail` or is passed over. Keep one of the two."),
        )
    if stage.keep and not (stage.agent and place.writes == "none"):
        yield (
            ("keep",),
            Message("`keep` is for a document. Put it on a stage whose agent has `writes: none`."),
        )


def _group(place: _Place) -> FieldErrors:
    stage, group = place.stage, place.flow.group_of(place.stage)
    if len(group) == 1:
        return
    if stage.next and stage != group[-1]:
        yield ("next",), Message("A group is left as one. Move this `next` to its last stage.")
    freezes = place.writes == "tests" and any("proof" in each.steps for each in place.flow.stages)
    if freezes or stage.subtasks or stage.actor == "human" or any(step in _ALONE for step in stage.steps):
        yield (
            ("parallel",),
            Message("`{stage}` can't run beside other stages. Remove its `parallel`.", stage.id),
        )
