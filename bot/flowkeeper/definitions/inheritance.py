"""`extends` and `uses`: a flow takes keys from another, and a stage from another flow's stage."""

from collections.abc import Callable, Collection
from dataclasses import replace

from flowkeeper.definitions.document import Document
from flowkeeper.definitions.errors import Location
from flowkeeper.definitions.flow import Flow
from flowkeeper.definitions.names import no_flow, quoted, suggestion
from flowkeeper.message import Message

# Gives None for a flow that is itself being read.
Lender = Callable[[str], Flow | None]


def filled_in(document: Document, names: Collection[str], lend: Lender) -> Document:
    def flow_named(name: str, at: Location) -> Flow:
        if name not in names:
            raise document.error(at, no_flow(name, names))
        if (flow := lend(name)) is None:
            raise document.error(
                at, Message("`{name}` and this flow borrow from each other. Let only one borrow.", name)
            )
        return flow

    def stage(index: int, own: object) -> object:
        if not (isinstance(own, dict) and isinstance(uses := own.get("uses"), str) and uses):
            return own
        at, (flow, slash, wanted) = ("stages", index, "uses"), uses.partition("/")
        if not slash:
            raise document.error(
                at, Message("{uses} can't be used. Write FLOW/STAGE, as in `task/ship`.", quoted(uses))
            )
        stages = {each.id: each for each in flow_named(flow, at).stages}
        if wanted not in stages:
            raise document.error(
                at,
                Message(
                    "`{flow}` has no stage {name}. {hint}", flow, quoted(wanted), suggestion(wanted, stages)
                ),
            )
        return stages[wanted].model_dump(exclude_defaults=True) | own

    data = dict(document.data)
    if isinstance(stages := data.get("stages"), list):
        data["stages"] = [stage(*each) for each in enumerate(stages)]
    if isinstance(parent := data.get("extends"), str) and parent:
        data = flow_named(parent, ("extends",)).model_dump(exclude_defaults=True, exclude={"name"}) | data
    return replace(document, data=data)


def in_place_of(document: Document, builtin: Flow) -> Document:
    """Whoever starts `security` counts on its findings staying private, whichever file it comes from."""
    kept = builtin.model_dump(include={"disclosure", "default_task"})
    unset = {key: value for key, value in kept.items() if not document.data.get(key)}
    return replace(document, data=document.data | unset)
