"""`flowkeeper demo`: the real service, against the playground."""

from __future__ import annotations

import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flowkeeper.cli.exits import DONE, FAILED, refuse

if TYPE_CHECKING:
    from flowkeeper.playground.github.issues import Issue
    from flowkeeper.playground.service import ServiceProcess

SCRIPTED_SECONDS, REAL_SECONDS = 300, 7200
KEPT_SETTINGS = ("FLOWKEEPER_SANDBOX", "FLOWKEEPER_SANDBOX_PATHS")
# Something to pause and to run on the console's page of schedules. Its flow uses no model.
SCHEDULE = """\
schedules:
  health:
    cron: 0 6 * * 1
    flow: check
    title: Weekly health check
"""


def demo(
    auto: Annotated[
        bool, typer.Option("--auto", help="Play the maintainer and print the conversation.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER:NAME", help="Use a real model. This spends money.")
    ] = None,
) -> None:
    """Try a whole run on a stand-in for GitHub, with a scripted model."""
    from flowkeeper.github.credentials import EVENTS, PERMISSIONS
    from flowkeeper.playground import sample
    from flowkeeper.playground.github import Playground
    from flowkeeper.playground.service import ServiceFailed, ServiceProcess

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowkeeper-demo-")))
        environment = {name: os.environ[name] for name in KEPT_SETTINGS if name in os.environ}
        environment |= _real_model(model) if model else _scripted_model(stack)
        # The sample repository has no CI to wait for.
        environment["FLOWKEEPER_CI_START_SECONDS"] = "0"
        notice = _notice(model, sandboxed=environment.get("FLOWKEEPER_SANDBOX") != "none")
        typer.echo(notice)
        hub = stack.enter_context(Playground(folder / "github", banner=notice).running())
        service = ServiceProcess(hub, folder, PERMISSIONS, EVENTS, environment)
        hub.console_url = service.url
        stack.callback(service.kill)
        try:
            service.start()
            files = dict(sample.FILES)
            files[".github/flowkeeper.yml"] += "" if auto else SCHEDULE
            repo = hub.create_repo("example/renewals", files, roles={"teammate": "write"})
            hub.install(service.app, repo)
            hub.start_afresh = partial(sample.start_afresh, files)
            issue = sample.open_issue(repo)
            code = (
                _play(issue, service, REAL_SECONDS if model else SCRIPTED_SECONDS)
                if auto
                else _host(issue, service)
            )
        except ServiceFailed as failure:
            typer.echo(f"The service did not run:\n\n{failure}", err=True)
            code = FAILED
        except KeyboardInterrupt:
            code = FAILED if auto else DONE
    raise typer.Exit(code)


def _scripted_model(stack: ExitStack) -> dict[str, str]:
    from flowkeeper.definitions.catalog import load_catalog
    from flowkeeper.playground import sample
    from flowkeeper.playground.model import ScriptedModel
    from flowkeeper.playground.server import serve_in_thread

    scripted = ScriptedModel(sample.script)
    environment = scripted.environment(stack.enter_context(serve_in_thread(scripted.app)))
    # macOS has no bubblewrap, and a script's commands are known.
    unsandboxed = {"FLOWKEEPER_SANDBOX": "none"} if sys.platform == "darwin" else {}
    others = ",".join(name for name in load_catalog({}).flow_names if name not in sample.FLOWS)
    settings = {"FLOWKEEPER_MODEL": "anthropic:scripted", "FLOWKEEPER_DISABLED_FLOWS": others}
    return environment | unsandboxed | settings


def _real_model(model: str) -> dict[str, str]:
    from flowkeeper.executors.models import why_unusable
    from flowkeeper.settings import Settings

    if reason := why_unusable(Settings.model_construct(model=model)):
        refuse(reason)
    theirs = {name: value for name, value in os.environ.items() if not name.startswith("FLOWKEEPER_")}
    return theirs | {"FLOWKEEPER_MODEL": model}


def _notice(model: str | None, *, sandboxed: bool) -> str:
    from flowkeeper.playground.sample import FLOWS

    agent = (
        f"The model is {model}, and costs money." if model else "The model is scripted, and costs nothing."
    )
    rest = "So is the sandbox." if sandboxed else "Commands run without a sandbox."
    real = f"GitHub is a stand-in. {agent} The webhooks, database, git, tests and proof are real. {rest}"
    limits = (
        f"The script knows only the sample's bug. It plays the flows {', '.join(FLOWS[:-1])}"
        f" and {FLOWS[-1]}. The others are turned off, unless you start the demo with --model."
    )
    return real if model else f"{real}\n{limits}"


def _host(issue: Issue, service: ServiceProcess) -> int:
    typer.echo(f"\nOpen this issue and comment /flow bugfix on it:\n\n  {issue.html_url}\n")
    typer.echo("To ask about the code, comment /flow ask and your question.")
    typer.echo(f"Watch the run in the console, signed in as maintainer:\n\n  {service.url}/\n")
    typer.echo("Ctrl-C ends the demo.")
    sys.stdout.flush()
    while service.is_running:
        time.sleep(0.5)
    typer.echo(f"The service stopped:\n\n{service.log.read_text()}", err=True)
    return FAILED


def _play(issue: Issue, service: ServiceProcess, seconds: int) -> int:
    from rich.console import Console
    from rich.markdown import Markdown
    from rich.panel import Panel
    from rich.text import Text

    from flowkeeper.playground.maintainer import Maintainer
    from flowkeeper.text.visible import reveal

    console, deadline = Console(), time.monotonic() + seconds

    def say(who: str, where: str, text: str) -> None:
        title = Text(f"{who} on {where}")
        console.print(Panel(Markdown(reveal(text), code_theme="ansi_dark"), title=title, title_align="left"))

    if Maintainer(issue, say).fix_the_bug(lambda: service.is_running and time.monotonic() < deadline):
        console.print("The run ended proven.")
        return DONE
    typer.echo(f"The run did not end proven. The service's log:\n\n{service.log.read_text()}", err=True)
    return FAILED
