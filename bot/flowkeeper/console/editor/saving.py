"""Turns an edited file into a pull request."""

import codecs
import re
from collections import Counter, defaultdict
from urllib.parse import urlencode

from flowkeeper.console.editor.edits import Saving
from flowkeeper.console.editor.shelf import Shelf, name_of, open_shelf
from flowkeeper.console.editor.workbench import findings
from flowkeeper.console.signing_in.cookies import SESSION
from flowkeeper.console.trouble import Trouble
from flowkeeper.console.viewer import Place
from flowkeeper.console.visit import Visit
from flowkeeper.definitions.catalog import kind_of, load_catalog
from flowkeeper.definitions.config import RepoConfig
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.git.program import RemoteDown
from flowkeeper.git.pushing import PushRefused
from flowkeeper.github.client import NoAccess, Refused, Unavailable
from flowkeeper.github.models import Pull, User
from flowkeeper.github.oauth import UserTokens
from flowkeeper.publish.wording import body, render
from flowkeeper.service.proposals import Proposal
from flowkeeper.store import passes
from flowkeeper.store.seals import unseal
from flowkeeper.text.markdown import defuse_plain
from flowkeeper.text.secrets import redact

_ENDED_LINE = re.compile(rb"(?<![^\r\n])([^\r\n]*)(\r\n?|\n)")


def save(visit: Visit, place: Place, saving: Saving) -> Pull:
    t, person = visit.t, User(login=visit.viewer.login, id=visit.viewer.id)
    try:
        if not visit.repo(place).can_write(person):
            raise Trouble(403, t("GitHub says that you can no longer write to this repository."))
        return _propose(open_shelf(visit, place, saving.commit), open_shelf(visit, place), person, saving)
    except PushRefused as refusal:
        hint = t("If a rule is about branch names, set branchPrefix in .github/flowkeeper.yml to fit it.")
        cause = f"{refusal} {hint}" if "name" in str(refusal).lower() else str(refusal)
        raise Trouble(409, t("No pull request was opened. {cause}", cause=cause)) from None
    except Refused as refusal:
        if refusal.status != 401:
            raise
        # The person's token has just run out, and the next check of their access renews it.
        raise Trouble(503, t("Your sign-in at GitHub is being renewed. Try again in a minute.")) from None
    except NoAccess:
        raise
    except (Unavailable, RemoteDown):
        raise Trouble(
            503, t("GitHub did not answer. Try again: it won't open a second pull request.")
        ) from None


def in_manner_of(original: bytes, text: str) -> bytes:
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


def _checked_content(opened: Shelf, latest: Shelf, path: str, text: str) -> bytes:
    t, original = opened.visit.t, opened.content(path)
    content = in_manner_of(original or b"", text)
    latest.check_size(content)
    if content in (original, latest.content(path)):
        raise Trouble(422, t("Nothing has changed, so there is nothing to save."))
    if latest.files.get(path) != opened.files.get(path):
        raise Trouble(
            409,
            t(
                "This file has changed on the default branch since you opened it, and saving would undo that."
                " Open it again in another tab, and make your change there."
            ),
        )
    if faults := findings(latest, path, content).faults:
        raise Trouble(422, t("Mend this first: {fault}", fault=str(faults[0])))
    return content


def _propose(opened: Shelf, latest: Shelf, person: User, saving: Saving) -> Pull:
    bot, path, place = latest.visit.bot, latest.path(saving.file), latest.place
    content, config = _checked_content(opened, latest, path, saving.text), config_of(latest)
    address = f"{bot.settings.base_url}/flows?{urlencode({'repository': place.name})}"
    description = render(
        "proposals", "description", person.login, path, address, saving.note.strip(),
        language=config.language, secrets=bot.known_secrets,
    )  # fmt: skip
    title = " ".join(saving.title.split()) or usual_title(latest, path)
    return Proposal(
        home=latest.home,
        config=config,
        person=person,
        persons_token=_github_token(latest.visit),
        name=name_of(path),
        path=path,
        content=content,
        opened_at=opened.commit,
        tip=latest.commit,
        target=latest.home.repo.default_branch(),
        title=defuse_plain(redact(title, bot.known_secrets)),
        description=body(description, bot.known_secrets, config.language),
    ).open()


def _github_token(visit: Visit) -> str:
    with visit.bot.database.reading() as connection:
        session = passes.find(connection, SESSION.read(visit.request), "session")
    if session is None:
        raise Trouble(401, visit.t("Sign in, or send a personal token."))
    return UserTokens.model_validate_json(unseal(session.key, session.sign_in.sealed_tokens)).access_token


def usual_title(shelf: Shelf, path: str) -> str:
    verb, prefix = "Add" if shelf.content(path) is None else "Change", config_of(shelf).commit_prefix or ""
    return f"{prefix.strip()} {verb} the {name_of(path)} {kind_of(path)}".strip()


def config_of(shelf: Shelf) -> RepoConfig:
    """It may be broken for want of the very flow that is being added."""
    try:
        return load_catalog(shelf.files).config
    except DefinitionError:
        return RepoConfig()
