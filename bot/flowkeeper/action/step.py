"""The step with no server: a whole flow in one job, on the same engine and worker as the service."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel, ValidationError

from flowkeeper.action.inputs import BadStep, FlowInputs
from flowkeeper.action.job_log import JobLog
from flowkeeper.action.questions import question_in
from flowkeeper.action.report import Report, post_answer, post_once
from flowkeeper.action.review_memory import SHORTEST_KEY, ReviewMemory
from flowkeeper.definitions.format import Language
from flowkeeper.engine.checks.follow_ups import is_news, record_of
from flowkeeper.engine.plan import Plan
from flowkeeper.engine.run import Run
from flowkeeper.engine.spec import RunSpec, untrusted
from flowkeeper.executors.models import secret_values
from flowkeeper.git.repository import Repository
from flowkeeper.github.client import GitHubError, Refused
from flowkeeper.github.models import Authored, Issue, Pull, ReviewComment
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.intake.commands import Start
from flowkeeper.jobs.in_process import InProcessLoop
from flowkeeper.publish.annotations import Annotation, annotations_for
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.review_threads import resolve_mended
from flowkeeper.publish.reviews import forms_of_review
from flowkeeper.publish.view import Links, View
from flowkeeper.publish.wording import render
from flowkeeper.remotes.job_token import JobRemote, JobToken
from flowkeeper.runs.apply import Runs, new_run_id
from flowkeeper.runs.following import following
from flowkeeper.runs.refusals import CannotStart
from flowkeeper.runs.start import prepare_run
from flowkeeper.runs.trigger import Trigger
from flowkeeper.settings import Settings
from flowkeeper.store.database import Database
from flowkeeper.text.markdown import plain

# A runner is paid for by the minute.
MAX_PAUSE = timedelta(minutes=10)
# Whoever caused the event may be a stranger. No account has this name, so it lends nobody its trust.
WORKFLOW = "the workflow"


class WorkflowEvent(BaseModel):
    issue: Issue | None = None
    pull_request: Pull | None = None
    comment: ReviewComment | None = None
    review: Authored | None = None
    discussion: Authored | None = None

    @property
    def subject(self) -> Issue | None:
        return self.pull_request or self.issue

    def is_all_by_writers(self, repo: Repo) -> bool:
        """A workflow may have put any of these texts into `task`."""
        return all(repo.can_write(said.user) for said in (self.comment, self.review, self.discussion) if said)


def read_event(environ: Mapping[str, str]) -> WorkflowEvent:
    try:
        return WorkflowEvent.model_validate_json(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
    except (OSError, ValidationError):
        raise BadStep("The file at GITHUB_EVENT_PATH doesn't hold one of GitHub's events.") from None


class FlowStep:
    def __init__(self, environ: Mapping[str, str], settings: Settings, token: str, log: JobLog) -> None:
        self._environ, self._secrets, self._log = environ, log.secrets, log
        self._settings, self._token = settings, JobToken(settings, token)
        self._repo = Repo(self._token, 0, 0, environ["GITHUB_REPOSITORY"])
        self._job_url = f"{self._repo.url}/actions/runs/{environ['GITHUB_RUN_ID']}"
        self._remote = JobRemote(Repository(settings.data_dir / "step.git"), self._repo, self._view)
        self._memory: ReviewMemory | None = None

    def run(self, inputs: FlowInputs) -> Report:
        spec = self._prepare(inputs)
        # Another step of the job may share the folder.
        runs = Runs(Database(f"sqlite:///{self._settings.data_dir / f'{new_run_id()}.db'}"))
        loop = InProcessLoop(self._settings, runs, self._remote, self._secrets, self._log, MAX_PAUSE)
        with self._log.commands_off():
            run = loop.advance(runs.start(spec).id)
        if self._remote.is_confidential(run):
            raise _refused(CannotStart("public_job", spec.flow.name), spec.config.language)
        return Report(run, self._secrets, self._job_url, self._remote.refusals, self._unpushed_diff(run))

    def _prepare(self, inputs: FlowInputs) -> RunSpec:
        event = read_event(self._environ)
        # A schedule's event doesn't describe the repository.
        repository = self._repo.info()
        trigger = Trigger(self._remote, repository, 0, WORKFLOW, datetime.now(UTC), mode="action")
        language, ref = trigger.catalog.config.language, self._environ["GITHUB_REF"]
        command = Start(inputs.flow, inputs.task, **inputs.options.model_dump(exclude={"agent_command"}))
        try:
            trigger.check_flow(command)
            if trigger.catalog.flow(command.flow).answers:
                return self._prepare_answer(event, trigger, command)
            request = (
                trigger.on_issue(event.subject, command) if event.subject else trigger.on_ref(ref, command)
            )
            if inputs.task and not event.is_all_by_writers(self._repo):
                request = replace(request, task=untrusted(request.task, "command"))
            return self._following(prepare_run(self._settings, self._remote, request), inputs)
        except CannotStart as refusal:
            raise _refused(refusal, language) from None

    def _prepare_answer(self, event: WorkflowEvent, trigger: Trigger, command: Start) -> RunSpec:
        """Raises NotAsked or CannotStart."""
        said, subject = event.comment or event.review, event.subject
        if event.comment and event.pull_request:
            trigger = replace(trigger, inline=event.comment, pull=event.pull_request.number)
        elif event.comment:
            trigger = replace(trigger, comment=event.comment.id)
        command, ref = question_in(said or event.discussion, command, trigger), self._environ["GITHUB_REF"]
        request = trigger.on_issue(subject, command) if subject else trigger.on_ref(ref, command)
        spec = prepare_run(self._settings, self._remote, request)
        return spec.model_copy(update={"notify": [said.author] if said else []})

    def _following(self, spec: RunSpec, inputs: FlowInputs) -> RunSpec:
        if not Plan(spec).follows_pull:
            return spec
        subject, own_key = spec.subject, self._settings.encryption_key
        keys = [*([own_key.get_secret_value()] if own_key else []), *secret_values(self._settings)]
        # A registry's token is often shared with other workflows.
        keys = [
            key for key in keys if len(key) >= SHORTEST_KEY and key not in self._settings.registry_secrets
        ]
        scope = (
            subject.repository_id,
            subject.number,
            self._environ["GITHUB_JOB"],
            spec.flow.name,
            inputs.task,
        )
        self._memory = ReviewMemory(self._repo, self._token, subject.number, ascii(scope), keys)
        after_push = self._environ["GITHUB_EVENT_NAME"] in ("pull_request", "pull_request_target")
        return following(self._remote, spec, self._memory.last, after_push=after_push)

    def publish(self, report: Report) -> list[str]:
        """Returns a sentence for each thing that GitHub would not take."""
        run, shortfalls = report.run, []
        number, pull, t = run.spec.subject.number, run.branch.pull, phrases(run.spec.config.language).t
        try:
            if run.branch.own and pull:
                self._repo.edit_pull(pull, body=self._view(run).description())
        except GitHubError as error:
            shortfalls.append(t("The pull request's description could not be written. {error}", error=error))
        if self._memory and not self._memory.keys:
            shortfalls.append(plain(render("step", "no_memory", run=run)))
        try:
            # Before the review, whose record forgets them: the next push may cancel this job at any moment.
            resolve_mended(self._repo, run)
        except GitHubError as error:
            shortfalls.append(plain(render("step", "not_resolved", str(error), run=run)))
        reviewed = False
        try:
            reviewed = self._post_review(run)
        except GitHubError as error:
            shortfalls.append(plain(render("step", "no_review", str(error), run=run)))
        try:
            if number and run.spec.question:
                name = f"answer {self._environ['GITHUB_RUN_ID']} {self._environ['GITHUB_JOB']}"
                post_answer(self._repo, self._token, number, run.spec.question.thread, name, report.comment())
            elif number and not run.plan.judges_change:
                name = f"{self._environ['GITHUB_JOB']} {run.spec.flow.name}"
                post_once(self._repo, self._token, number, name, report.comment(), only_edit=reviewed)
        except GitHubError as error:
            is_denied = isinstance(error, Refused) and error.status in (403, 404)
            remedy = f" {render('step', 'comment_permission', run=run)}" if is_denied else ""
            shortfalls.append(
                t("No comment was posted, so the result is only in the summary. {error}.", error=error)
                + remedy
            )
        return shortfalls

    def places_at_fault(self, run: Run) -> list[Annotation]:
        places = (place for stage in run.plan.stages for place in annotations_for(self._view(run), stage))
        # The job's commit doesn't hold the lines of a fix that it made.
        return [each for each in places if run.plan.judges_change or each.annotation_level == "failure"]

    def _post_review(self, run: Run) -> bool:
        """In the fullest form that GitHub takes. False when the run has none, or it is on no pull request."""
        memory, record, cut = (
            self._memory,
            record_of(run),
            phrases(run.spec.config.language).t("*Cut to fit.*"),
        )
        if memory and record and not is_news(run):
            memory.update(record, self._secrets, cut)
            return True
        for notice in [each for each in run.notices if each.kind == "review"][-1:]:
            for review in forms_of_review(self._view(run), notice):
                if memory:
                    review.body = memory.marked(review.body, record, self._secrets, cut)
                with ignoring(422):
                    self._repo.create_review(notice.where, review.model_dump(exclude_none=True))
                    return True
        return False

    def _view(self, run: Run) -> View:
        return View(run, Links(self._job_url), self._secrets)

    def _unpushed_diff(self, run: Run) -> str:
        base, work, branch = run.spec.base, run.trees.work, run.branch
        if work.tree == base.tree or (branch.name and branch.tree == work.tree):
            return ""
        return self._remote.repository.diff(base.commit, work.commit)


def _refused(refusal: CannotStart, language: Language) -> BadStep:
    said = plain(render("replies", refusal.reply, *refusal.values, language=language))
    remedy = render("step", "where_keys_go", language=language) if refusal.reply == "no_model" else ""
    return BadStep(f"{said} {remedy}".strip())
