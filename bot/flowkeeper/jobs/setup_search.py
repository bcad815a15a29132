"""The jobs of an agent's search for the setup: what the agent is told, and what is made of its answer."""

import re
from collections.abc import Sequence
from posixpath import normpath
from typing import Any, Literal

from flowkeeper.engine.agent_setup import MAX_CALLS, MAX_SECONDS, Candidate, ProposedCommands
from flowkeeper.engine.answers.parts import data_block
from flowkeeper.engine.check_failures import Failed
from flowkeeper.engine.data import Snapshot
from flowkeeper.engine.jobs import Answered, RunnerWork, SuiteWork
from flowkeeper.engine.protocol import AgentSpec
from flowkeeper.engine.run import Run
from flowkeeper.engine.stages import setup_search
from flowkeeper.engine.toolchain import ChosenByAgent, Toolchain
from flowkeeper.executors.agent_config import agent_config_for
from flowkeeper.git.committing import commit_on
from flowkeeper.git.objects import EXECUTABLE, Content, parse_listing
from flowkeeper.git.repository import Repository
from flowkeeper.publish.wording import render
from flowkeeper.runs.start import manifest_reader
from flowkeeper.settings import Settings
from flowkeeper.text.secrets import secrets_in
from flowkeeper.text.visible import reveal
from flowkeeper.toolchains.detect import detect
from flowkeeper.toolchains.paths import NAMED_SCRIPT, matcher_for_tests
from flowkeeper.toolchains.selecting import whole_suite
from flowkeeper.toolchains.sources import is_code, is_source, read_by_setup
from flowkeeper.toolchains.syntax.failing_tests import can_make_fail, with_failing_tests

MAX_CHARACTERS = 2_000
# No language can run it.
NONSENSE = b") this is no test (\n"
_REPORT_MARKUP = re.compile(r"<test(case|suite)|[\"']testcase\b|assertionResults", re.IGNORECASE)
# With an index of its own, so that nothing that the commands told git can hide a change.
_UNCHANGED = (
    'export GIT_INDEX_FILE="$(mktemp -d)/index" && git read-tree {commit}'
    " && git diff --ignore-submodules --exit-code --stat {commit} -- # look for changes to tracked files"
)


def workspace_of(run: Run, work: RunnerWork) -> dict[str, Any]:
    """Fields of the job's spec. Nothing of a pull request's is in the workspace, even as history."""
    # A configured setup may have reached any host, so nothing of the agent's gets its network.
    installs = not isinstance(work, SuiteWork) and run.spec.config.setup is None
    return {
        "base": run.spec.origin,
        "toolchain": setup_search.toolchain_of(run),
        "network": "setup" if installs else "none",
    }


def agent_spec(settings: Settings, run: Run, common: dict[str, Any], dollars: float) -> AgentSpec:
    """It has nothing of the task, and no tool from outside the sandbox. Raises UnusableModel."""
    spec, search = run.spec, run.spec.setup_search
    assert search
    assert search.role
    assert run.setup
    role, model = search.role, spec.options.speed or search.role.model
    conventions = spec.conventions and f"# This project's own instructions\n\n{spec.conventions}"
    return AgentSpec(
        **common | {"seconds": min(spec.limits.stage_seconds, MAX_SECONDS)},
        stage="setup",
        role=role.name,
        attempt=run.setup.attempt,
        instructions="\n\n".join(filter(None, [role.instructions, conventions])),
        prompt=render("prompt", "setup_search", run.setup, run.spec.config, run.spec.toolchain),
        artifact="setup.md",
        effort=role.effort,
        tools=role.tools,
        writes="none",
        agent_config=agent_config_for(settings, model, spec.config.executor, spec.flow.providers),
        max_tokens=setup_search.tokens_left(run),
        max_calls=min(spec.limits.stage_calls, MAX_CALLS),
        max_cost=dollars,
    )


def with_candidate(repository: Repository, run: Run, answer: Answered, secrets: Sequence[str]) -> Answered:
    """Or with why the answer's commands are refused. An answer that has none stays as it is."""
    try:
        proposed = None if answer.problem else data_block(answer.artifact, "test", ProposedCommands)
    except Failed as failed:
        return answer.model_copy(update={"refusal": failed.fault.log})
    if proposed is None:
        return answer
    # People will read them, and merge them.
    text = "\n".join([*proposed.setup, proposed.test])
    if len(text) > MAX_CHARACTERS or reveal(text) != text or secrets_in(text, secrets):
        refusal = f"The commands are at most {MAX_CHARACTERS} visible characters in all, and hold no secret."
        return answer.model_copy(update={"refusal": refusal})
    if _REPORT_MARKUP.search(text):
        refusal = "The commands may not write the report themselves. A test runner or a converter does that."
        return answer.model_copy(update={"refusal": refusal})
    return answer.model_copy(update={"candidate": _candidate(repository, run, proposed, answer.model)})


def _candidate(repository: Repository, run: Run, proposed: ProposedCommands, model: str) -> Candidate:
    config, search = run.spec.config, run.spec.setup_search
    assert search
    commit, paths = search.on.commit, repository.paths(search.on.commit)
    # What the repository has configured stays.
    own = {key: value for key, value in proposed if getattr(config, key) is None}
    toolchain = detect(
        paths,
        manifest_reader(repository, commit),
        config.model_copy(update=own),
        with_linters=False,
    )
    chosen = {
        "chosen_by": ChosenByAgent(**own, model=model or "command", run=run.id),
        "registries_only": search.installers if "setup" in own else None,
        "detected": "",
    }
    tests = [*toolchain.build, whole_suite(toolchain.test or "")]
    return Candidate(
        toolchain=toolchain.model_copy(update=chosen),
        rerun=[*own.get("setup", []), *tests, _UNCHANGED.format(commit=commit)],
        spoilt=_spoilt(repository, commit, paths, toolchain),
    )


def _spoilt(
    repository: Repository, commit: str, paths: list[str], toolchain: Toolchain
) -> dict[Literal["tests", "source"], Snapshot]:
    """Every file is still there and the source still parses, so a command that only lists or compiles shows.

    What sets the project up and calls its tests is left whole, since spoiling that would stop any command.
    """
    commands = "; ".join([*toolchain.setup, toolchain.test or ""])
    spared = {*filter(read_by_setup, paths), *map(normpath, NAMED_SCRIPT.findall(commands))}
    tests = set(filter(matcher_for_tests(toolchain), paths))
    source = {path for path in {*paths} - tests - spared if is_source(path)}
    edits: dict[Literal["tests", "source"], dict[str, Content]] = {
        "tests": _failing(repository, commit, tests - spared or tests),
        "source": dict.fromkeys(set(filter(is_code, source)) or source, Content(EXECUTABLE, b"")),
    }
    made = {name: commit_on(repository, commit, files, f"Spoil the {name}") for name, files in edits.items()}
    return {name: snapshot for name, snapshot in made.items() if snapshot.commit != commit}


def _failing(repository: Repository, commit: str, tests: set[str]) -> dict[str, Content]:
    """A dry run reports as passed whatever it can load, so the files still load wherever we know how."""
    listed = parse_listing(repository.git("ls-tree", "-r", "-z", commit))
    entries = {path: listed[path] for path in filter(can_make_fail, tests)}
    sources = repository.blobs(entries.values())
    edits = {
        path: Content(entry.mode, failing)
        for path, entry in entries.items()
        if (failing := with_failing_tests(path, sources[entry])) != sources[entry]
    }
    return edits | dict.fromkeys(tests - entries.keys() if edits else tests, Content(EXECUTABLE, NONSENSE))
