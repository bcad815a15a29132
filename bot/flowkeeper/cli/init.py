"""`flowkeeper init`."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from flowkeeper.cli.exits import refuse, write_or_refuse

CONFIG = ".github/flowkeeper.yml"
_USES = re.compile(r"\w[\w.-]*/[\w./-]+@[\w./-]+", re.ASCII)
_KEYS = "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"


def init(
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="The Flowkeeper server that will dispatch stages.")
    ] = None,
    action: Annotated[
        str | None, typer.Option(metavar="REF", help="The Action, as OWNER/REPOSITORY/action@COMMIT.")
    ] = None,
) -> None:
    """Write this repository's configuration and workflow. A file that exists is left as it is."""
    from flowkeeper.action import workflows
    from flowkeeper.cli.checkout import checkout_root, detect_in
    from flowkeeper.github.actions import WORKFLOW_PATH

    if action is not None and not _USES.fullmatch(action := action.strip()):
        refuse("--action should be like OWNER/REPOSITORY/action@COMMIT, where Flowkeeper's source is kept.")
    root, server = checkout_root("init"), _server(server)
    uses = action or workflows.installed_action() or workflows.PLACEHOLDER
    key = next((name for name in _KEYS if os.environ.get(name)), _KEYS[0])
    toolchain = detect_in(root)
    wrote_config = _write(root, CONFIG, workflows.config(toolchain, in_actions=bool(server)))
    wrote_workflow = _write(root, WORKFLOW_PATH, workflows.workflow(uses, server, key))

    steps = {
        f"Replace the placeholder after `uses:` in {WORKFLOW_PATH} with the GitHub repository and commit "
        "of your copy of Flowkeeper. This one was not installed from GitHub, and --action was not given.": (
            wrote_workflow and uses == workflows.PLACEHOLDER
        ),
        f"Set `test` in {CONFIG}: no tests were found.": wrote_config and not toolchain.test,
        f"Check that {CONFIG} has `runsOn: actions`, or stages stay on the server.": (
            server and not wrote_config
        ),
        f"Add the repository secret {key}, as with `gh secret set {key}`. For Bedrock, Vertex AI or Azure, "
        "add the cloud's login step instead, and set FLOWKEEPER_MODEL (see docs/models.md).": (
            wrote_workflow and not server
        ),
        "Commit the files to the default branch.": wrote_config or wrote_workflow,
        "Comment `/flow bugfix` on an issue." if server else "Open a pull request.": wrote_workflow,
    }
    if due := [step for step, is_due in steps.items() if is_due]:
        typer.echo("\nNext:\n" + "\n".join(f"  {number}. {step}" for number, step in enumerate(due, 1)))


def _server(given: str | None) -> str | None:
    from flowkeeper.settings import SettingsError, load_settings, web_address

    try:
        return load_settings().public_url if given is None else web_address(given.strip())
    except SettingsError as error:
        refuse(error)
    except ValueError as error:
        refuse(f"--server {error}.")


def _write(root: Path, name: str, text: str) -> bool:
    path = root / name
    for spelling in (path, path.with_suffix(".yaml")):
        if os.path.lexists(spelling):
            typer.echo(f"Kept {spelling.relative_to(root)}, which exists. For a new one, move it away first.")
            return False
    write_or_refuse(root, name, text, "x")
    return True
