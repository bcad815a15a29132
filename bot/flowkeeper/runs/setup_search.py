"""Says at a run's start whether an agent may work its setup out, and under which key the result is kept."""

import hashlib
from collections.abc import Callable
from posixpath import splitext

from flowkeeper.definitions.catalog import Catalog
from flowkeeper.engine.agent_setup import SetupSearch
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.spec import RunSpec
from flowkeeper.engine.stages.setup_search import with_kept
from flowkeeper.engine.toolchain import Toolchain
from flowkeeper.git.repository import Repository
from flowkeeper.runs.failed_devcontainers import without_failed_image
from flowkeeper.settings import Settings
from flowkeeper.store import setups
from flowkeeper.store.database import Database
from flowkeeper.toolchains.paths import matcher_for_tests
from flowkeeper.toolchains.projects.project import Files
from flowkeeper.toolchains.sources import read_by_setup
from flowkeeper.toolchains.test_runners.known import result_warnings
from flowkeeper.toolchains.versions.runtimes import with_runtimes

ROLE = "installer"
# Test runners and build tools for any language come from these installers' registries.
ALWAYS = ("npm", "pip")
# By a source file's ending.
INSTALLERS = {".go": "go", ".rs": "cargo", ".rb": "gem", ".java": "mvn", ".kt": "mvn"}
# The keys that decide what commands do, or are detected beside them.
_CONFIGURED = {
    "setup",
    "test",
    "env",
    "hosts",
    "services",
    "test_paths",
    "checks",
    "format",
    "image",
    "versions",
}


def search_for(
    settings: Settings,
    repository: Repository,
    catalog: Catalog,
    spec: RunSpec,
    paths: list[str],
    read: Callable[[str], bytes],
) -> SetupSearch | None:
    config, plan = spec.config, Plan(spec)
    is_configured = config.projects or (config.setup is not None and config.test)
    if is_configured or not (config.setup_agent and settings.setup_dollars):
        return None
    # With no test of the repository's, no command could be accepted.
    if not any(map(matcher_for_tests(spec.toolchain), paths)):
        return None
    calls_model = any(stage.agent and not plan.is_external(stage) for stage in plan.stages)
    # What an agent made of the setup without the private packages would be kept for the team's own runs.
    is_denied = spec.subject.kind == "fork" and any(
        registry.lists(spec.subject.repository) for registry in settings.private_registries
    )
    endings = {splitext(path)[1] for path in paths}
    # A script may use any of the project's languages, and so may the agent.
    scripted = with_runtimes(Toolchain(test="./script"), Files(paths, read), config)
    return SetupSearch(
        manifests=_digest(repository, spec, paths),
        on=repository.snapshot(spec.origin),
        role=catalog.role(ROLE) if calls_model and not (plan.judges_change or is_denied) else None,
        dollars=settings.setup_dollars,
        installers=sorted({*ALWAYS, *(name for ending, name in INSTALLERS.items() if ending in endings)}),
        runtimes=spec.toolchain.runtimes if spec.toolchain.test else scripted.runtimes,
        warnings=result_warnings(spec.toolchain),
    )


def with_kept_setup(database: Database, spec: RunSpec) -> RunSpec:
    if spec.options.retry_setup:
        return spec
    with database.reading() as connection:
        spec = without_failed_image(connection, spec)
        kept = setups.get(connection, spec) if spec.setup_search else None
    return with_kept(spec, kept) if kept else spec


def _digest(repository: Repository, spec: RunSpec, paths: list[str]) -> str:
    entries = repository.entries(spec.origin, filter(read_by_setup, paths))
    manifests = sorted((path, entry.id) for path, entry in entries.items())
    configured = spec.config.model_dump_json(include=_CONFIGURED)
    parts = manifests, configured, spec.toolchain.setup, spec.toolchain.test
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
