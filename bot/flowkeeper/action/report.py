"""What the step shows of its run: the summary, one comment, and the outputs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup

from flowkeeper.definitions.format import Language
from flowkeeper.engine.run import Run
from flowkeeper.github.client import Refused
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.publish import wording
from flowkeeper.publish.i18n import phrases
from flowkeeper.publish.outcome import proof_outcome
from flowkeeper.publish.status import is_false_fix
from flowkeeper.publish.view import Links, View
from flowkeeper.remotes.job_token import JobToken
from flowkeeper.text import markdown
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

# GitHub drops a summary of more than 1 MiB.
MAX_SUMMARY_BYTES = 1_000_000


@dataclass(frozen=True)
class Report:
    run: Run
    secrets: Sequence[str]
    job_url: str
    refusals: Mapping[str, str]
    # The change, where it was not pushed.
    diff: str

    @property
    def status(self) -> Literal["done", "waiting", "failed"]:
        """No later job resumes this run, so a spent budget or a fix with no proof is a failure."""
        if self.run.plan.judges_change:
            return "failed" if is_false_fix(self.run) else "done"
        if self.run.round and not self.run.round.fault:
            return "waiting"
        return "done" if self.run.status == "done" else "failed"

    @property
    def level(self) -> Literal["notice", "warning", "error"]:
        if self.status == "failed":
            return "error"
        return "warning" if self.run.plan.judges_change and self.run.status != "done" else "notice"

    @property
    def pushed(self) -> str:
        branch = self.run.branch
        return branch.name if branch.earlier and self.run.plan.changes_code else ""

    def outputs(self) -> dict[str, str]:
        run, found = self.run, proof_outcome(self.run, self.secrets).model_dump()
        return {
            "status": self.status,
            **{name: _on_one_line(value) for name, value in found.items()},
            "branch": self.pushed,
            "cost": "" if run.usage.unpriced else f"{run.usage.cost:.4f}",
        }

    def headline(self) -> str:
        return self._render("headline")

    def summary(self) -> str:
        return self._document(MAX_SUMMARY_BYTES, phrases(self._language).t("*Cut to fit.*"))

    def comment(self) -> str:
        t = phrases(self._language).t
        more = t("[The job's summary has more.]({url})", url=self.job_url)
        return self._document(wording.MAX_BODY_BYTES, t("*Cut to fit.*") + f" {more}")

    @property
    def _language(self) -> Language:
        return self.run.spec.config.language

    def _render(self, macro: str, *args: object) -> str:
        return wording.render("step", macro, *args, run=self.run, secrets=self.secrets, report=self)

    def _document(self, limit: int, cut: str) -> str:
        """The artifacts and the diff share the room that the outcome and the receipt leave."""
        run = self.run
        if run.plan.answers:
            view = View(run, Links(self.job_url), self.secrets)
            return "".join(view.comments(run.notices[-1]))
        texts = {
            stage.id: markdown.defuse(redact(text, self.secrets))
            for stage in run.plan.stages
            if (text := run.stages[stage.id].artifact).strip()
        }
        if self.diff:
            # Redacting could hide code from the person who has to read it. Policy has refused secrets.
            texts[""] = markdown.fenced(reveal(self.diff), "diff")
        room = limit - len(self._render("document", dict.fromkeys(texts, Markup("…"))).encode())
        fitted = {}
        for done, (name, text) in enumerate(sorted(texts.items(), key=lambda item: len(item[1]))):
            fitted[name] = Markup(markdown.fit(text, max(room // (len(texts) - done), 1000), cut))
            room -= len(fitted[name].encode())
        return markdown.fit(wording.directed(self._render("document", fitted), self._language), limit, cut)


def _on_one_line(value: str | list[str] | None) -> str:
    return json.dumps(value) if isinstance(value, list) else " ".join((value or "").split())


def post_answer(repo: Repo, token: JobToken, number: int, thread: int | None, name: str, body: str) -> None:
    """In the review thread or, if there is none or it has been deleted, in the conversation."""
    if thread:
        with ignoring(404, 422):
            repo.reply_in_thread(number, thread, f"{_marker(name)}\n{body}")
            return
    post_once(repo, token, number, name, body, only_edit=False)


def _marker(name: str) -> str:
    return f"<!-- flowkeeper step: {name} -->"


def post_once(repo: Repo, token: JobToken, number: int, name: str, body: str, *, only_edit: bool) -> None:
    """Edits the comment of this name if an earlier job left one. Anyone can copy its marker."""
    marker = _marker(name)
    for comment in repo.comments(number):
        is_marked = (comment.body or "").startswith(marker)
        if is_marked and token.may_have_posted(comment):
            try:
                repo.edit_comment(comment.id, f"{marker}\n{body}")
                return
            except Refused as refused:
                if refused.status != 404:
                    raise
    if not only_edit:
        repo.comment(number, f"{marker}\n{body}")
