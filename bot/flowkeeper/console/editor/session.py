"""One turn of the editor: a text and an edit in; the new text, its pictures and its validation out."""

from dataclasses import dataclass
from typing import get_args

from flowkeeper.console.editor.arrows import ROW, arrows
from flowkeeper.console.editor.edits import BadId, Edit, text_of
from flowkeeper.console.editor.files import DefinitionFiles, name_of
from flowkeeper.console.editor.flow_draft import FlowDraft
from flowkeeper.console.editor.role_draft import RoleDraft
from flowkeeper.console.editor.yaml_edit import CannotEditAlone
from flowkeeper.console.errors import HttpError
from flowkeeper.definitions.catalog import kind_of, load_catalog
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.definitions.flow import MAX_STAGES, BuiltinStep
from flowkeeper.definitions.format import Effort, RunsOn, Tier
from flowkeeper.handlers.validation import judge_change


@dataclass(frozen=True)
class DraftProblems:
    faults: list[DefinitionError]
    warnings: list[str]


def findings(definition_files: DefinitionFiles, path: str, content: bytes) -> DraftProblems:
    """The file's own mistake, or else those that it brings into other files, as the check run will say."""
    try:
        warnings = load_catalog({**definition_files.files, path: content}).check_own(path)[1]
    except DefinitionError as fault:
        return DraftProblems([fault], [])
    return DraftProblems(
        list(judge_change(definition_files.files, {path: content}).faults.values()), warnings
    )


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
        "findings": findings(definition_files, path, text.encode()),
        "text_of": text_of,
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
        raise HttpError(422, t("Mend the file's text first."))
    definition_files.check_size(str(edit.value).encode())
    if (
        edit.do == "lines"
        and len(str(edit.value).split("\n" if isinstance(draft, FlowDraft) else None)) > 100
    ):
        raise HttpError(422, t("A list of over 100 items can be changed only in the file's text."))
    try:
        return draft.apply(edit) if draft else None
    except BadId:
        raise HttpError(
            422, t("An id is up to 64 letters, digits, - and _, and no other stage may have it.")
        ) from None
    except (CannotEditAlone, DefinitionError):
        raise HttpError(
            422, t("An anchor or an alias may share this with other keys. Change it in the file's text.")
        ) from None
