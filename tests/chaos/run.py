"""One run on one database: people play their stories while the faults come, and then all is checked."""

import itertools
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
from starlette.middleware import Middleware

from flowkeeper.github.credentials import EVENTS, PERMISSIONS
from flowkeeper.playground.github import Playground
from flowkeeper.playground.model import ScriptedModel
from flowkeeper.playground.server import serve_in_thread
from flowkeeper.playground.service import ServiceProcess
from tests.chaos.agents import Agents
from tests.chaos.faults import KILLS, ONLY_ON_POSTGRESQL, Deck, Fault, Weather
from tests.chaos.fleet import Fleet
from tests.chaos.network import Ambush, UnreliableGitHub, UnreliableWebhooks
from tests.chaos.stories import PLOTS, Story
from tests.chaos.verdict import problems_of
from tests.support import databases
from tests.support.conversation import PRICED_MODEL, until

GITHUB_TIMEOUT = 4
SETTINGS = {
    "model": PRICED_MODEL,
    "models": '{"second": "anthropic:claude-haiku-4-5"}',
    "ci_start_seconds": 0,
    "recovery_seconds": 2,
    "takeover_seconds": 12,
    "github_timeout": GITHUB_TIMEOUT,
}
# Longer than any pause that Flowkeeper takes before it tries again.
STALL_SECONDS = 100
MOST_WRITES_BETWEEN = 6
KILLS_TO_AN_OUTAGE = 10
SHORTEST_OUTAGE = 3
BUSY_QUEUES = re.compile(r'(?m)^flowkeeper_queue_(?:depth|running)\{queue="(?!periodic)(\w+)"\} [1-9]')


class Stalled(Exception):
    pass


class ChaosRun:
    def __init__(self, folder, database, seed):
        self.weather, self.stories = Weather(seed), {}
        self._folder, self._database, self._is_shared = folder, database, database == "postgresql"
        self._random, self._moved = random.Random(seed), (None, time.monotonic())
        self.due = [each for each in Fault if self._is_shared or each not in ONLY_ON_POSTGRESQL]

    def run(self, kills, at_once, minutes):
        """Returns what is wrong."""
        with self._running(), ThreadPoolExecutor(1) as thread:
            striking = thread.submit(self._strike, kills, time.monotonic() + 60 * minutes)
            stalls = []
            try:
                self._play(at_once, striking)
                self._settle()
            except Stalled:
                stalls.append(
                    f"nothing moved for {STALL_SECONDS} seconds; busy queues: {self._busy_queues()}"
                )
            finally:
                self.weather.is_calm = True
            with suppress(Stalled):
                striking.result()
            return [*stalls, *self._problems(), *self._leftovers()]

    @contextmanager
    def _running(self):
        with ExitStack() as stack:
            self._hub = hub = Playground(self._folder / "github")
            hub.webhooks = UnreliableWebhooks(self.weather)
            self._github = UnreliableGitHub(self.weather, hub, GITHUB_TIMEOUT)
            stack.enter_context(hub.running(middleware=[Middleware(self._github.around)]))
            self._model = model = ScriptedModel(Agents(self.weather, self.stories))
            variables = model.environment(stack.enter_context(serve_in_thread(model.app)))
            variables |= {f"FLOWKEEPER_{name.upper()}": str(value) for name, value in SETTINGS.items()}
            if self._is_shared:
                url = stack.enter_context(databases.fresh(self._folder, self._database))
                variables |= {"FLOWKEEPER_DATABASE_URL": url, "FLOWKEEPER_WORKERS": "2"}
            self._service = ServiceProcess(hub, self._folder, PERMISSIONS, EVENTS, variables)
            self._fleet = self._github.fleet = Fleet(self._folder, self._service.environment)
            stack.callback(self._fleet.close)
            for command in ["serve", "worker", "worker"] if self._is_shared else ["serve"]:
                self._fleet.add(command)
            yield

    def _play(self, at_once, striking):
        """New stories begin for as long as there are faults to come."""
        plots = itertools.cycle(PLOTS)
        while True:
            active = [story for story in self.stories.values() if story.awaited]
            if striking.done():
                striking.result()
            if len(self.stories) < at_once or (len(active) < at_once and not striking.done()):
                owner = f"team{len(self.stories) + 1}"
                with self._hub.lock:
                    self.stories[owner] = Story(self._hub, self._service.app, owner, next(plots))
            elif not active:
                return
            elif not sum(story.go_on() for story in active):
                self._pause()

    def _pause(self):
        progress = self._github.writes, len(self._model.requests)
        if progress != self._moved[0]:
            self._moved = progress, time.monotonic()
        if time.monotonic() > self._moved[1] + STALL_SECONDS:
            raise Stalled
        time.sleep(0.05)

    def _wait_for(self, condition):
        while not condition():
            if self.weather.is_calm:
                raise Stalled
            time.sleep(0.02)

    def _let_work_go_on(self):
        """Counted in writes, so that a slow machine gets as far between faults as a fast one."""
        writes = self._github.writes + self._random.randint(1, MOST_WRITES_BETWEEN)
        self._wait_for(lambda: self._github.writes >= writes)

    def _strike(self, kills, deadline):
        deck, outages = Deck(self.weather.seed, KILLS), [self._fill_disk]
        outages += [self._restart_database] if self._is_shared else []
        for number in range(1, kills + 1):
            self._let_work_go_on()
            self._kill(deck.draw())
            is_last = number == kills or time.monotonic() > deadline
            # Also after the last kill, since a restart could mend what they break.
            for outage in outages if is_last or number % KILLS_TO_AN_OUTAGE == 0 else []:
                self._let_work_go_on()
                outage()
            if is_last:
                break
        missing = {Fault.DISK, Fault.TAKEOVER}
        while Fault.DISK not in self.weather.happened:
            self._let_work_go_on()
            self._fill_disk()
        self._wait_for(lambda: set(self.due) - missing <= set(self.weather.happened))
        self.weather.is_calm = True

    def _kill(self, kind):
        fleet = self._fleet
        if kind == Fault.KILL:
            time.sleep(self._random.uniform(0, 1))
            is_first = self._is_shared and Fault.KILL not in self.weather.happened
            fleet.kill(fleet.members[-1] if is_first else self._random.choice(fleet.members))
        else:
            ambush = self._github.ambush = Ambush(kind)
            self._wait_for(ambush.sprung.is_set)
            is_first = False
        self.weather.happened.append(kind)
        for member in [each for each in fleet.members if each.has_ended()]:
            fleet.kill(member)
            if member.command == "worker" and (is_first or self._random.random() < 0.25):
                fleet.replace_machine(member)
            fleet.start(member)

    def _fill_disk(self):
        """It counts only if a process has met it."""
        known = self._fleet.log.stat().st_size
        with self._fleet.disk_full():
            time.sleep(self._random.uniform(SHORTEST_OUTAGE, 2 * SHORTEST_OUTAGE))
        if re.search(rb"disk is full|No space left", self._fleet.log.read_bytes()[known:]):
            self.weather.happened.append(Fault.DISK)

    def _restart_database(self):
        databases.postgres().stop()
        time.sleep(self._random.uniform(0, SHORTEST_OUTAGE))
        databases.postgres().start()
        self.weather.happened.append(Fault.DATABASE)

    def _settle(self):
        """Until all is right, and has stayed so for as long as a write can be in doubt."""
        since = time.monotonic()
        while time.monotonic() < since + 2 * GITHUB_TIMEOUT:
            self._pause()
            time.sleep(0.5)
            is_busy = self._busy_queues() or self._hub.webhooks.pending
            if is_busy or (self._is_shared and not self._takeovers()) or self._problems():
                since = time.monotonic()

    def _busy_queues(self):
        try:
            return BUSY_QUEUES.findall(
                httpx.get(f"{self._service.url}/metrics", timeout=60, trust_env=False).text
            )
        except httpx.TransportError:
            return ["no answer"]

    def _takeovers(self):
        lines = (line for line in self._fleet.log.read_text().splitlines() if '"taking over"' in line)
        return len({re.search(r'"process": "(.*?)"', line)[1] for line in lines})

    def _problems(self):
        with self._hub.lock:
            return [problem for story in self.stories.values() for problem in problems_of(story)]

    def _leftovers(self):
        fleet = self._fleet
        self.weather.happened += [Fault.TAKEOVER] * self._takeovers()
        with suppress(AssertionError):
            until(lambda: not fleet.strays() and not fleet.sandboxes(), 30)
        yield from (f"an orphan process: {command}" for command in fleet.strays().values())
        if fleet.sandboxes():
            yield "a job's processes are still running"
        for member in fleet.members:
            fleet.kill(member)
        yield from (f"`{command}` ended by itself" for command in fleet.crashes)
        yield from (f"never happened: {fault}" for fault in self.due if fault not in self.weather.happened)
