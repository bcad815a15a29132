"""The repository that the operator names, and a run on it that is prepared like any other."""

import secrets
from datetime import UTC, datetime
from pathlib import Path

from flowkeeper.cli.checks.app import find_app
from flowkeeper.cli.checks.context import Context
from flowkeeper.definitions.errors import DefinitionError
from flowkeeper.engine.decide import start
from flowkeeper.engine.run import Run
from flowkeeper.git.repository import GitError, Repository
from flowkeeper.github.app import App
from flowkeeper.github.client import Denied, GitHubError, NoAccess, Refused, Throttled, Unavailable
from flowkeeper.github.models import RepositoryInfo
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.intake.commands import Start
from flowkeeper.publish.view import Links, View
from flowkeeper.remotes.github import GitHubRemote
from flowkeeper.runs.apply import new_run_id
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import prepare_run
from flowkeeper.runs.trigger import Trigger
from flowkeeper.server.setup.registration import look_up
from flowkeeper.settings import SettingsError

IN_AN_OUTAGE = "Check the network, FLOWKEEPER_GITHUB_URL and GitHub's status, and try again."


class StepFailed(Exception):
    """The message names the cause and the remedy."""


FAILURES = StepFailed, GitHubError, GitError, CannotStart, DefinitionError, SettingsError


def explain(error: Exception, if_denied: str) -> str:
    match error:
        case CannotStart(reply="no_branch"):
            return "It is empty. Add a file, such as a README, to its default branch."
        case NoAccess():
            return f"{error} Undo that on GitHub, or name another repository."
        case Throttled():
            return f"{error} Try again in {error.wait:.0f} seconds."
        case Denied():
            return str(error)
        case Refused(status=401 | 403 | 404):
            return f"{error}\n{if_denied}"
        case Refused():
            return f"{error}\nIf that names nothing that you can mend, report it as a fault in Flowkeeper."
        case Unavailable() | GitError():
            return f"{error}\n{IN_AN_OUTAGE}"
    return str(error)


class ScratchView(View):
    """A run's own description would invite commands, which nothing would answer."""

    def description(self) -> str:
        return "`flowkeeper doctor --live` opened this to check an installation, and closes it again."


def open_scratch(context: Context, name: str, folder: Path) -> tuple[GitHubRemote, Run]:
    """It writes nothing to the repository. Raises any of FAILURES."""
    app, installation, info = _look_up(context, name)
    if info.archived:
        raise NoAccess("archived")
    remote = GitHubRemote(
        Repository(folder / "repository.git"),
        Repo(app, installation, info.id, info.full_name),
        lambda run: ScratchView(run, Links(""), []),
    )
    # The task names the branch, so clean-up can't take anyone else's for it.
    command = Start("bugfix", f"Doctor check {secrets.token_hex(4)}", dry_run=True)
    trigger = Trigger(remote, info, installation, app.login, datetime.now(UTC))
    spec = prepare_run(app.settings, remote, trigger.on_ref(f"refs/heads/{info.default_branch}", command))
    return remote, start(new_run_id(), spec).run


def _look_up(context: Context, name: str) -> tuple[App, int, RepositoryInfo]:
    if not (found := find_app(context)):
        raise StepFailed(
            "There is no App yet. Register one with `flowkeeper serve`, or use the service's own settings."
        )
    app = App(*found)
    # A name that the repository has given up is redirected, but gets no token.
    with ignoring(404, 422):
        installation = app.send_as_app("GET", f"/repos/{name}/installation")["id"]
        grant = app.mint(installation, repositories=[name.partition("/")[2]])
        return app, installation, grant.repositories[0]
    raise StepFailed(
        f"The App is not installed on {name}, or no repository has that name now.\n"
        f"Check the name, or add it at {look_up(app).install_url}"
    )
