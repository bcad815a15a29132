"""One turn of the editor: a text and an edit in; the new text, its pictures and its validation out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import get_args

from flowkeeper.console.editor.arrows import ROW, arrows
from flowkeeper.console.editor.edits import BadId, Edit, NewRole, text_of
from flowkeeper.console.editor.files import DefinitionFiles, name_of
from flowkeeper.console.editor.flow_draft import FlowDraft
from flowkeeper.console.editor.role_draft import RoleDraft
from flowkeeper.console.editor.yaml_edit import CannotEditAlone
from flowkeeper.console.errors import HttpError
from flowkeeper.definitions.catalog import kind_of, load_catalog
from flowkeeper.definitions.errors import DefinitionError, located
from flowkeeper.definitions.flow import MAX_STAGES, BuiltinStep
from flowkeeper.definitions.format import Effort, RunsOn, Tier
from flowkeeper.definitions.names import NAME
from flowkeeper.handlers.validation import judge_change


@dataclass(frozen=True)
class DraftProblems:
    faults: list[DefinitionError]
    warnings: list[str]


def with_new_roles(definition_files: DefinitionFiles, roles: Iterable[NewRole]) -> DefinitionFiles:
    """Leaves out those that the commit has by now, and those with an edit that is refused."""
    drafts = {}
    for role in roles:
        path, text = definition_files.path(role.file), role.text
        if kind_of(path) != "role" or name_of(path) in definition_files.catalog.role_names:
            continue
        if role.edits and (draft := _draft(definition_files, path, text)):
            try:
                for edit in role.edits:
                    _apply(definition_files, draft, edit)
            except HttpError:
                # The role's own page will say why. It must not hold up the flow, or go without that edit.
                continue
            text = draft.text
        drafts[path] = text.encode()
    return replace(definition_files, new_roles=drafts)


def new_roles_of(definition_files: DefinitionFiles, path: str, text: str) -> dict[str, bytes]:
    """Those that the flow uses, and so is saved with."""
    draft = _draft(definition_files, path, text) if definition_files.new_roles else None
    used = [stage.get("agent") for stage in draft.stages] if isinstance(draft, FlowDraft) else []
    return {role: content for role, content in definition_files.new_roles.items() if name_of(role) in used}


def findings(definition_files: DefinitionFiles, changed: dict[str, bytes]) -> DraftProblems:
    """The files' own mistake, or else those that they bring into other files, as the check run will say."""
    catalog = load_catalog({**definition_files.files, **changed})
    try:
        warnings = [warning for path in changed for warning in catalog.check_own(path)[1]]
    except DefinitionError as fault:
        return DraftProblems([fault], [])
    return DraftProblems(list(judge_change(definition_files.files, changed).faults.values()), warnings)


def turn(definition_files: DefinitionFiles, path: str, text: str, edit: Edit) -> dict[str, object]:
    """What the editor's templates need."""
    definition_files.check_size(text.encode())
    draft = _draft(definition_files, path, text)
    before = draft.stages if isinstance(draft, FlowDraft) else []
    selected = _apply(definition_files, draft, edit)
    if draft and draft.text != text:
        text = draft.text
        definition_files.check_size(text.encode())
        # An edit can leave a text that has no picture.
        draft = _draft(definition_files, path, text)
        selected = selected if draft else None
    stages = draft.stages if isinstance(draft, FlowDraft) else []
    new_roles = new_roles_of(definition_files, path, text)
    agents = (text_of(stage.get("agent")) for stage in stages)
    missing = {agent for agent in agents if NAME.fullmatch(agent)} - {*definition_files.catalog.role_names}
    return {
        "path": path,
        "name": name_of(path),
        "kind": kind_of(path),
        "text": text,
        "draft": draft,
        "edit": edit,
        "before": before,
        "stages": stages,
        "selected": selected,
        "arrows": arrows(stages),
        "row": ROW,
        "findings": findings(definition_files, {path: text.encode(), **new_roles}),
        "new_roles": list(map(name_of, new_roles)),
        "missing_roles": sorted(missing),
        "text_of": text_of,
        "located": located,
        "choices": {
            "agent": definition_files.catalog.role_names,
            "tier": get_args(Tier),
            "model": list(dict.fromkeys([*get_args(Tier), *definition_files.context.bot.settings.models])),
            "effort": get_args(Effort),
            "runsOn": get_args(RunsOn),
            "step": get_args(BuiltinStep),
        },
    }


def _draft(definition_files: DefinitionFiles, path: str, text: str) -> FlowDraft | RoleDraft | None:
    """None for a text that only its author can mend."""
    try:
        draft = (
            RoleDraft(path, text)
            if kind_of(path) == "role"
            else FlowDraft(path, text, definition_files.catalog)
        )
    except DefinitionError:
        return None
    return None if isinstance(draft, FlowDraft) and len(draft.stages) > 2 * MAX_STAGES else draft


def _apply(definition_files: DefinitionFiles, draft: FlowDraft | RoleDraft | None, edit: Edit) -> int | None:
    t = definition_files.context.t
    if draft is None and edit.do != "show":
        raise HttpError(422, t("Correct the mistake in the file's text first."))
    definition_files.check_size(str(edit.value).encode())
    if (
        edit.do == "lines"
        and len(str(edit.value).split("\n" if isinstance(draft, FlowDraft) else None)) > 100
    ):
        raise HttpError(422, t("A list of over 100 items can be changed only in the file's text."))
    try:
        return draft.apply(edit) if draft else None
    except BadId as bad:
        wanted = str(edit.value).strip()[:80]
        raise HttpError(
            422,
            t("The stage was not renamed, because another is called “{id}”.", id=wanted)
            if bad.is_taken
            else t(
                "The stage was not renamed to “{id}”. An id has up to 64 letters, digits, - and _,"
                " and starts with a letter or a digit.",
                id=wanted,
            ),
        ) from None
    except (CannotEditAlone, DefinitionError):
        raise HttpError(
            422,
            t(
                "The form can't change this value alone, perhaps because a YAML alias repeats it."
                " Change it in the file's text."
            ),
        ) from None
