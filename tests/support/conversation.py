"""Tests as conversations with the real service, through the playground and the scripted model."""

import itertools
import re
import shutil
import threading
import time
from contextlib import ExitStack, contextmanager

from flowkeeper.github.credentials import EVENTS, PERMISSIONS
from flowkeeper.playground.github import Playground
from flowkeeper.playground.model import Reply, ScriptedModel, call
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.store.database import Database
from tests.support import databases, shop
from tests.support.forking import ForkedService
from tests.support.openapi import OpenApiChecker

ROLES = {"maintainer": "write", "reviewer": "write", "triager": "triage"}
PRICED_MODEL = "anthropic:claude-sonnet-4-6"
UNFINISHED = """
    SELECT count(*) FROM workflow_status
    WHERE status IN ('ENQUEUED', 'PENDING') AND name != 'stage_job' AND (name = 'task' OR status = 'PENDING')
"""
STAGE_WORK = """
    SELECT count(*) FROM workflow_status
    WHERE name = 'stage_job' AND status IN ('ENQUEUED', 'PENDING', 'DELAYED')
"""
OTHER_WORK = f"""
    SELECT ({UNFINISHED})
         + (SELECT count(*) FROM inbox WHERE delivery IS NOT NULL)
         + (SELECT count(*) FROM runs WHERE version != published_version)
"""
WORK = f"SELECT ({STAGE_WORK}), ({OTHER_WORK}) + (SELECT count(*) FROM outbox)"
WORK_OF_THE_RELEASE = f"SELECT (SELECT count(*) FROM turns), ({OTHER_WORK})"


def until(condition, seconds=90):
    """The longer it has waited, the less often it looks, to leave the processor to what it waits for."""
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "it never happened"
        time.sleep(min(0.01 + waited / 10, 0.1))
    return result


class Bench:
    """One playground, model and service. Each test has a repository and an installation of its own."""

    def __init__(self, hub, model, service, database):
        self.hub, self.model, self.service, self.database = hub, model, service, database
        self.api = OpenApiChecker.attach(hub)
        self.agents = {}
        self._numbers = itertools.count(1)
        model.script = lambda request: self.agents[re.search(r"team\d+", request.instructions)[0]](request)

    def repo(self, files=None, config="", **options):
        owner = f"team{next(self._numbers)}"
        own = {"AGENTS.md": f"This is the shop of {owner}.", ".github/flowkeeper.yml": shop.CONFIG + config}
        files = {path: text for path, text in (shop.FILES | own | (files or {})).items() if text is not None}
        github = self.hub.create_repo(f"{owner}/shop", files, roles=ROLES, **options)
        self.hub.install(self.service.app, github)
        self.agents[owner] = Agents()
        return Conversation(self, github, self.agents[owner])

    @property
    def runners(self):
        """Workflow runs that something is playing the runner for."""
        served = (repo for repo in list(self.hub.repos.values()) if repo.on_dispatch)
        return sum(not run.conclusion for repo in served for run in repo.workflow_runs if run.inputs)

    def query(self, sql):
        with self.database.reading() as connection:
            if self.database.is_shared:
                connection.exec_driver_sql("SET LOCAL search_path = public, dbos")
            return connection.exec_driver_sql(sql).all()

    def is_quiet(self, held_stages=None):
        """Whether the service has nothing left to do, but for the stages that the test is holding up."""
        sent = len(self.hub.webhooks.log)
        if self.hub.webhooks.pending or self.hub.callbacks.pending > self.runners:
            return False
        held = held_stages or sum(agents.held for agents in self.agents.values())
        [(stages, other)] = self.query(
            WORK if getattr(self.service, "is_upgraded", True) else WORK_OF_THE_RELEASE
        )
        return (
            stages <= held
            and not other
            and self.runners <= held
            and not self.hub.webhooks.pending
            and sent == len(self.hub.webhooks.log)
        )

    def settle(self):
        until(self.is_quiet)


@contextmanager
def running_bench(
    folder,
    enterprise=False,
    programs=(),
    database=None,
    middleware=(),
    process=ForkedService,
    variables=None,
    **settings,
):
    """With `programs`, the service finds only those. `process` is the class that runs it."""
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        hub = stack.enter_context(Playground(folder / "github", enterprise=enterprise).running(0, middleware))
        model = ScriptedModel(None)
        environment = model.environment(stack.enter_context(serve_in_thread(model.app)))
        settings = {"model": PRICED_MODEL, "ci_start_seconds": 0, "recovery_seconds": 10**9, **settings}
        environment |= {f"FLOWKEEPER_{name.upper()}": str(value) for name, value in settings.items()}
        environment |= variables or {}
        for program in programs:
            (folder / "bin").mkdir(exist_ok=True)
            (folder / "bin" / program).symlink_to(shutil.which(program))
            environment["PATH"] = str(folder / "bin")
        url = stack.enter_context(databases.fresh(folder / "data", database))
        environment["FLOWKEEPER_DATABASE_URL"] = url
        service = process(hub, folder, PERMISSIONS, EVENTS, environment)
        stack.callback(service.kill)
        service.start()
        bench = Bench(hub, model, service, Database(url, revision=None))
        stack.callback(lambda: bench.database.engine.dispose())
        yield bench


def start_worker(stack, bench, folder):
    """With a disk of its own, and a log in common."""
    ready = bench.service.log.read_text().count("Working on")
    worker = bench.service.launch("worker", FLOWKEEPER_DATA_DIR=str(folder), FLOWKEEPER_WORKERS="1")
    stack.callback(worker.wait)
    stack.callback(worker.kill)
    until(lambda: worker.poll() is not None or bench.service.log.read_text().count("Working on") > ready)
    assert worker.poll() is None, bench.service.log.read_text()
    return worker


@contextmanager
def conversations(bench):
    """Gives a maker of repositories, and checks each when the test is over."""
    made = []
    bench.service.log.write_text("")

    def make(*args, **kwargs):
        made.append(bench.repo(*args, **kwargs))
        # The service reads a new repository's configuration.
        bench.settle()
        return made[-1]

    yield make
    bench.hub.traffic.outage = False
    bench.hub.traffic.faults.clear()
    bench.hub.webhooks.drop()
    for conversation in made:
        conversation.finish_test()


def corrected(slip, answer):
    """For `say`: the slip, until the agent is told of it."""
    return lambda request: answer if request.messages else slip


class Agents:
    """Does good work, unless a test plans something else for a stage's next attempts."""

    def __init__(self):
        self.requests, self.plans, self._held = [], {}, set()
        self._pauses, self._current = {}, {}

    def plan(self, stage, *, say=None, write=None, run=None, answer=None, times=1):
        """`say` may be a function of the request. `answer` is given as it is, on every turn.

        A subtask is planned as `stage/subtask`.
        """
        self.plans.setdefault(stage, []).extend([(say, write, run, answer)] * times)

    def forget_attempts(self):
        """Before another run whose stages have the same names."""
        self._current.clear()

    @property
    def held(self):
        return len(self._held)

    def expect_no_job(self):
        """The paused stage's job has been cancelled, so settling waits for it to end."""
        self._held.clear()

    def prompts(self, stage):
        return [request.prompt for request in self.requests if request.stage == stage and request.turn == 0]

    @contextmanager
    def paused_in(self, stage):
        self._pauses[stage] = threading.Event()
        try:
            yield
        finally:
            self._held.clear()
            self._pauses.pop(stage).set()

    def __call__(self, request):
        self.requests.append(request)
        stage = request.stage
        part = "/".join([stage, *re.findall(r"(?m)^Subtask: (.*)", request.prompt)])
        if pause := self._pauses.get(stage):
            self._held.add(part)
            pause.wait()
        if "VERDICT: APPROVE" in request.instructions:
            return "Sound.\n\nVERDICT: APPROVE"
        if (part, request.attempt) not in self._current:
            planned = self.plans.get(part)
            self._current[part, request.attempt] = planned.pop(0) if planned else (None,) * 4
        say, write, run, answer = self._current[part, request.attempt]
        if answer:
            return answer
        files = shop.GOOD_WORK.get(stage, {}) if write is None else write
        calls = [call("write", path=path, content=text) for path, text in files.items()]
        calls += [call("run", command=run)] if run else []
        if calls and request.turn == 0:
            return Reply(calls=calls)
        say = shop.GOOD_WORDS.get(stage, f"The {stage} stage is done.") if say is None else say
        return say(request) if callable(say) else say


class Settling:
    """A playground object whose every action waits for the service to answer it."""

    def __init__(self, target, bench):
        self.__dict__.update(target=target, bench=bench)

    def __getattr__(self, name):
        found = getattr(self.target, name)
        if not callable(found):
            return found

        def act(*args, **kwargs):
            result = found(*args, **kwargs)
            self.bench.settle()
            return Settling(result, self.bench) if hasattr(result, "site") else result

        return act


class Conversation(Settling):
    """A repository. A comment of the bot's that the test doesn't read fails the test."""

    def __init__(self, bench, github, agents):
        super().__init__(github, bench)
        self.agents, self._read = agents, set()

    def report_bug(self, body="It is one price short.", by="maintainer", **options):
        return self.open_issue("Totals are wrong", body, by=by, **options)

    @property
    def pull(self):
        return Settling(self.target.pulls[-1], self.bench)

    def check(self, stage):
        return Settling(self.pull.checks[f"flow / {stage}"], self.bench)

    def click(self, stage, label, **options):
        check = self.check(stage)
        check.click(next(button.identifier for button in check.buttons if button.label == label), **options)

    def _bot_comments(self):
        comments = (comment for thread in self.target.threads for comment in thread.comments)
        return sorted(
            (each for each in comments if each.author == "flowkeeper[bot]"), key=lambda each: each.id
        )

    @property
    def status_comments(self):
        return [
            comment
            for comment in self._bot_comments()
            if re.match(r"<!-- flowkeeper \S+ status -->", comment.body)
        ]

    @property
    def status(self):
        return self.status_comments[-1].body

    def unread(self):
        statuses = self.status_comments
        return [each for each in self._bot_comments() if each.id not in self._read and each not in statuses]

    def expect(self, *phrases):
        """The bot has made exactly these comments since the test last looked. Returns the last one's text."""
        comments = self.unread()
        self._read.update(comment.id for comment in comments)
        bodies = [comment.body for comment in comments]
        assert len(bodies) == len(phrases), "\n=====\n".join(bodies)
        for phrase, body in zip(phrases, bodies, strict=True):
            assert phrase in body, body
        return bodies[-1] if bodies else None

    def start(self, command="/flow bugfix", **options):
        """Takes a run as far as its first gate."""
        issue = self.report_bug(**options)
        issue.comment(command)
        self.expect("is the plan right?")
        return issue

    def hand_over(self, **options):
        """Takes a run as far as its last gate."""
        issue = self.start(**options)
        self.pull.comment("/flow approve")
        self.expect("ready to merge?")
        return issue

    @property
    def waiting_at(self):
        waiting = [name for name, check in self.pull.checks.items() if check.conclusion == "action_required"]
        return waiting[0].removeprefix("flow / ") if waiting else None

    def finish_test(self):
        self.bench.settle()
        self.expect()
        log = self.bench.service.log.read_text()
        violations, self.bench.api.violations = self.bench.api.violations, []
        assert "Traceback" not in log and "refused" not in log, log
        assert violations == [], violations
