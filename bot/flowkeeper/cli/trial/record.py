"""What a trial keeps between its starts, in a folder of its own beside the database of its runs."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from flowkeeper.cli import exits
from flowkeeper.cli.checkout import checkout_root
from flowkeeper.cli.exits import lock_or_refuse, refuse
from flowkeeper.cli.revisions import CommittedChange, Revisions
from flowkeeper.engine.data import Data
from flowkeeper.engine.protocol import AgentConfig, Usage
from flowkeeper.engine.spec import Passage
from flowkeeper.executors.models import resolve, why_unusable
from flowkeeper.executors.routes import entries
from flowkeeper.github.credentials import write_privately
from flowkeeper.runs.apply import new_run_id
from flowkeeper.settings import Settings, SettingsError, load_settings

FOLDER = "trials"
RECORD = "trial.json"


class Agent(Data):
    """One column of the report. With neither field, it is the models of the settings."""

    model: str = ""
    command: str = ""

    def chosen_in(self, settings: Settings) -> Settings:
        if self.command:
            return settings.model_copy(update={"agent_command": self.command})
        if not self.model:
            return settings
        model = settings.models.get(self.model, self.model)
        return settings.model_copy(update={"model": model, "models": {}, "agent_command": None})

    def why_replaced(self, settings: Settings, planned: list[AgentConfig]) -> str | None:
        """A vendor's program takes its own maker's model in place of another's."""
        if not self.model:
            return None
        wanted = {entry.model for entry in entries(self.chosen_in(settings).model or "")}
        for config in planned:
            if (used := config.routes[0].model) not in wanted:
                return (
                    f"--model {self.model.split()[0]} can't be tried: a vendor's program would use {used}"
                    " in its place. Set `executor: builtin`, or name a model of that vendor."
                )
        return None

    def name(self, settings: Settings) -> str:
        return self.model or self.command or settings.agent_command or resolve("balanced", settings)


class Result(BaseModel):
    """One agent's try at one task."""

    # None until it has been judged.
    solved: bool | None = None
    proven: bool = False
    # Why it is not solved, or not finished.
    reason: str | None = None
    usage: Usage = Usage()
    seconds: float = 0
    # How long its run lay between an interruption and the next start.
    idle_seconds: float = 0


class Task(BaseModel):
    change: CommittedChange
    # The run that proved the real fix.
    proof: str
    title: str
    passage: Passage
    # The issue's address, when the passage is an issue.
    issue: str | None = None
    # Why a linked issue was not used.
    issue_problem: str | None = None
    # In the order of the agents.
    results: list[Result] = []

    @property
    def source(self) -> Literal["issue", "commit-message"]:
        return "issue" if self.issue else "commit-message"

    @property
    def is_finished(self) -> bool:
        return all(result.solved is not None for result in self.results)


class Score(Data):
    model: str
    # Those that were judged.
    tasks: int
    solved: int
    proven: int
    proven_not_solved: int
    usage: Usage
    seconds: float

    @classmethod
    def of(cls, model: str, results: list[Result]) -> "Score":
        judged = [each for each in results if each.solved is not None]
        return cls(
            model=model,
            tasks=len(judged),
            solved=sum(bool(each.solved) for each in judged),
            proven=sum(each.proven for each in judged),
            proven_not_solved=sum(each.proven and not each.solved for each in judged),
            usage=sum((each.usage for each in results), Usage()),
            seconds=round(sum(each.seconds for each in results), 1),
        )


class Trial(BaseModel):
    id: str
    root: Path
    head: str
    last: int
    agents: list[Agent]
    names: list[str]
    budget: float
    tasks: list[Task] = []
    has_all_tasks: bool = False
    # What the first call to each model cost. None until all have answered.
    checks: Usage | None = None

    @property
    def is_finished(self) -> bool:
        return self.has_all_tasks and all(task.is_finished for task in self.tasks)

    @property
    def scores(self) -> list[Score]:
        return [
            Score.of(name, [task.results[column] for task in self.tasks])
            for column, name in enumerate(self.names)
        ]

    @property
    def usage(self) -> Usage:
        return sum((score.usage for score in self.scores), self.checks or Usage())

    def folder(self, settings: Settings) -> Path:
        return settings.data_dir / FOLDER / self.id

    def save(self, settings: Settings) -> None:
        try:
            write_privately(self.folder(settings) / RECORD, self.model_dump_json())
        except OSError as error:
            exits.refuse_data_folder(error)


def new_trial(last: int, agents: list[Agent]) -> Trial:
    settings, root, agents = _settings(), checkout_root("trial"), agents or [Agent()]
    for agent in agents:
        if why := why_unusable(agent.chosen_in(settings)):
            refuse(f"--model {agent.model.split()[0]} can't be used. {why}" if agent.model else why)
    trial = Trial(
        id=new_run_id(),
        root=root,
        head=Revisions(root, "HEAD", None).head(),
        last=last,
        agents=agents,
        names=[agent.name(settings) for agent in agents],
        budget=settings.daily_dollars,
    )
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        exits.refuse_data_folder(error)
    _lock(trial.folder(settings))
    trial.save(settings)
    return trial


def stored_trial(name: str) -> Trial:
    settings = _settings()
    files = {file.parent.name: file for file in (settings.data_dir / FOLDER).glob(f"*/{RECORD}")}
    if name not in files:
        latest = sorted(files, key=lambda each: files[each].stat().st_mtime, reverse=True)[:5]
        remedy = f"The latest are: {', '.join(latest)}." if latest else "Start one with `flowkeeper trial`."
        refuse(f"There is no trial {name!r} in {settings.data_dir}. {remedy}")
    _lock(files[name].parent)
    try:
        trial = Trial.model_validate_json(files[name].read_bytes())
    except (OSError, ValidationError):
        refuse(f"{files[name]} can't be read. Restore it, or start a new trial.")
    if not (trial.is_finished or trial.root.is_dir()):
        refuse(f"The trial's checkout, {trial.root}, is gone. Put it back, or start a new trial.")
    return trial


def _lock(folder: Path) -> None:
    lock_or_refuse(folder / "lock", f"Trial {folder.name} is going on in another terminal.")


def _settings() -> Settings:
    try:
        return load_settings()
    except SettingsError as error:
        refuse(error)
