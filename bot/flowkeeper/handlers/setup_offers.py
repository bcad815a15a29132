"""Offers the commands that an agent worked out as a pull request, once."""

from collections.abc import Sequence

import structlog

from flowkeeper.definitions.catalog import CONFIG_FILES, MAX_FILE_BYTES
from flowkeeper.definitions.config_edit import as_yaml, with_keys
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.run import Run
from flowkeeper.engine.toolchain import ChosenByAgent
from flowkeeper.git.pushing import PushRefused
from flowkeeper.github.client import Refused
from flowkeeper.github.models import Pull
from flowkeeper.publish.idempotent import digest, find_marked, marked
from flowkeeper.publish.wording import body, render
from flowkeeper.remotes.commit_messages import own_subject
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.remotes.proposals import Proposal
from flowkeeper.runs.start import catalog_at
from flowkeeper.store.database import Database
from flowkeeper.store.writes import Writes, Written

log = structlog.get_logger()


def is_to_offer(run: Run) -> bool:
    """Once a stage has begun, the commands have worked. A pull request would reveal a confidential run."""
    return bool(run.spec.toolchain.chosen_by and run.current and run.spend) and not run.is_embargoed


def offer_setup(database: Database, remote: GitHubRemote, run: Run, secrets: Sequence[str]) -> None:
    """A refusal leaves the offer to a later run."""
    chosen, repo = run.spec.toolchain.chosen_by, remote.repo
    assert chosen
    name = f"setup-{digest(as_yaml(chosen.commands))[:8]}"
    writes = Writes(database, f"{name}-{run.spec.subject.repository_id}")
    if writes.get("offer").completed or writes.get(run.id).completed:
        return
    # One that was opened before a kill may have been closed since.
    is_offered = bool(writes.get("pull").name and find_marked(repo, writes, "pull", repo.own_issues()))
    try:
        is_offered = is_offered or bool(_propose(remote, run, chosen, name, writes, secrets))
    except (PushRefused, Refused, DefinitionError) as refusal:
        log.warning("the setup could not be offered", error=str(refusal))
    writes.put("offer" if is_offered else run.id, Written(completed=True))


def _propose(
    remote: GitHubRemote, run: Run, chosen: ChosenByAgent, name: str, writes: Writes, secrets: Sequence[str]
) -> Pull | None:
    repository, target, origin = remote.repository, run.spec.subject.default_branch, run.spec.origin
    tip = repository.fetch(remote.git_remote(), f"refs/heads/{target}")
    # Commands that were worked out on another branch may not suit this one.
    if not (tip and repository.has(origin) and repository.merge_base(tip, origin) == origin):
        return None
    config = catalog_at(repository, tip).config
    is_configured = config.projects or any(getattr(config, key) is not None for key in chosen.commands)
    if is_configured or not config.setup_agent:
        return None
    path = next(iter(repository.entries(tip, CONFIG_FILES)), CONFIG_FILES[0])
    content = with_keys(path, repository.read(tip, path, MAX_FILE_BYTES) or b"", chosen.commands)
    if content is None:
        raise PushRefused(f"The commands can't be added to {path} without changing the rest of it.")
    number = run.spec.subject.number
    description = render("setup", "description", chosen, path, number, language=config.language)
    writes.put("pull", Written(name=name))
    return Proposal(
        remote=remote,
        config=config,
        person=remote.repo.bot(),
        persons_token=None,
        name=name,
        files={path: content},
        tip=tip,
        target=target,
        title=own_subject(config, run.spec.commit_convention, "Add the setup and test commands"),
        description=marked(writes, "pull", body(description, secrets, config.language)),
    ).open()
