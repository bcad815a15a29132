"""Turns an edited file into a pull request."""

import codecs
import re
from collections import Counter, defaultdict
from urllib.parse import urlencode

from flowkeeper.console.context import RequestContext
from flowkeeper.console.editor.edits import Saving, plain_text
from flowkeeper.console.editor.files import DefinitionFiles, name_of, open_files
from flowkeeper.console.editor.session import findings, new_roles_of, with_new_roles
from flowkeeper.console.errors import HttpError
from flowkeeper.console.viewer import WritableRepo
from flowkeeper.definitions.catalog import kind_of, load_catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.git.program import RemoteDown
from flowkeeper.git.pushing import PushRefused
from flowkeeper.github.client import Denied, NoAccess, Refused, Unavailable
from flowkeeper.github.models import Pull, User
from flowkeeper.publish.idempotent import digest
from flowkeeper.publish.wording import body, render
from flowkeeper.remotes.proposals import Proposal
from flowkeeper.text.markdown import defuse_plain
from flowkeeper.text.secrets import redact

_ENDED_LINE = re.compile(rb"(?<![^\r\n])([^\r\n]*)(\r\n?|\n)")


def save(context: RequestContext, repo: WritableRepo, saving: Saving) -> tuple[Pull, list[str]]:
    """The pull request, and the names of the new roles that went with the file."""
    t, person = context.t, User(login=context.viewer.login, id=context.viewer.id)
    try:
        if not context.github(repo).can_write(person):
            raise HttpError(403, t("GitHub says that you can no longer write to this repository."))
        opened = open_files(context, repo, saving.commit)
        return _propose(opened, with_new_roles(open_files(context, repo), saving.roles), person, saving)
    except PushRefused as refusal:
        hint = t("If a rule is about branch names, set branchPrefix in .github/flowkeeper.yml to fit it.")
        cause = f"{refusal} {hint}" if "name" in str(refusal).lower() else str(refusal)
        raise HttpError(409, t("No pull request was opened. {cause}", cause=cause)) from None
    except Refused as refusal:
        if refusal.status != 401:
            raise
        # The person's token has just run out, and the next check of their access renews it.
        raise HttpError(503, t("Your sign-in at GitHub is being renewed. Try again in a minute.")) from None
    except (NoAccess, Denied):
        raise
    except (Unavailable, RemoteDown):
        raise HttpError(
            503, t("GitHub did not answer. Try again: it won't open a second pull request.")
        ) from None


def with_line_ends_of(original: bytes, text: str) -> bytes:
    """A browser drops the byte-order mark and knows one kind of line end. Each line gets its own back."""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    lines = _ENDED_LINE.findall(original.removeprefix(mark))
    usual = Counter(end for _, end in lines).most_common(1)[0][0] if lines else b"\n"
    # Lines that are alike take their ends in turn.
    ends: dict[bytes, list[bytes]] = defaultdict(list)
    for line, end in reversed(lines):
        ends[line].append(end)
    *ended, last = text.encode().split(b"\n")
    return mark + b"".join(line + (ends[line] or [usual]).pop() for line in ended) + last


def _checked_files(
    opened: DefinitionFiles, latest: DefinitionFiles, path: str, saving: Saving
) -> dict[str, bytes]:
    t, current = opened.context.t, latest.content(path)
    content = with_line_ends_of(current or b"", saving.text)
    latest.check_size(content)
    roles = new_roles_of(latest, path, saving.text)
    if content == current and not roles:
        raise HttpError(422, t("The default branch already has this text, so there is nothing to save."))
    is_own_change = current is not None and plain_text(current.decode(errors="replace")) == saving.proposed
    if latest.files.get(path) != opened.files.get(path) and not is_own_change:
        raise HttpError(
            409,
            t(
                "This file has changed on the default branch since you began, and saving would undo that."
                " Copy what you need, then discard the draft to get the new version."
            ),
        )
    if faults := findings(latest, {path: content, **roles}).faults:
        raise HttpError(
            422, t("Correct this first: {fault}", fault=latest.context.renderer.translated(str(faults[0])))
        )
    return roles if content == current else {path: content, **roles}


def _propose(
    opened: DefinitionFiles, latest: DefinitionFiles, person: User, saving: Saving
) -> tuple[Pull, list[str]]:
    bot, path, repo = latest.context.bot, latest.path(saving.file), latest.repo
    files, config = _checked_files(opened, latest, path, saving), config_of(latest)
    first, *others = files
    address = f"{bot.settings.base_url}/flows?{urlencode({'repository': repo.name})}"
    description = render(
        "proposals", "description", person.login, first, others, address, saving.note.strip(),
        language=config.language, secrets=bot.known_secrets,
    )  # fmt: skip
    title = " ".join(saving.title.split()) or usual_title(latest, path)
    # A change always has the same branch.
    contents = " ".join(f"{each} {files[each].hex()}" for each in sorted(files))
    change = digest(f"{person.id} {opened.commit} {contents}")[:8]
    pull = Proposal(
        remote=latest.remote,
        config=config,
        person=person,
        persons_token=latest.context.github_token(),
        name=f"edit-{name_of(path)}-{change}",
        files=files,
        tip=latest.commit,
        target=latest.remote.repo.info().default_branch,
        title=defuse_plain(redact(title, bot.known_secrets)),
        description=body(description, bot.known_secrets, config.language),
    ).open()
    return pull, [name_of(each) for each in files if each != path]


def usual_title(definition_files: DefinitionFiles, path: str) -> str:
    verb, prefix = (
        "Add" if definition_files.content(path) is None else "Change",
        config_of(definition_files).commit_prefix or "",
    )
    return f"{prefix.strip()} {verb} the {name_of(path)} {kind_of(path)}".strip()


def config_of(definition_files: DefinitionFiles) -> RepoConfig:
    """It may be broken for want of the very flow that is being added."""
    try:
        return load_catalog(definition_files.files).config
    except DefinitionError:
        return RepoConfig()
