"""Keeps a confidential run's whole story in one private draft advisory."""

from dataclasses import dataclass

import structlog

from flowkeeper.github.client import Refused
from flowkeeper.github.models import Advisory, User
from flowkeeper.github.repo import Repo, ignoring
from flowkeeper.publish.idempotent import create_once, digest, edit_surely, marked
from flowkeeper.publish.view import View
from flowkeeper.store.writes import Writes, Written

log = structlog.get_logger()
KEY = "advisory"
# Enterprise Server has no advisories, and an installation need not grant the permission.
NONE_TO_BE_HAD = Written(digest="none")


@dataclass(frozen=True)
class AdvisoryWriter:
    repo: Repo
    writes: Writes
    view: View

    @property
    def url(self) -> str | None:
        name = self.writes.get(KEY).name
        return f"{self.repo.url}/security/advisories/{name}" if name else None

    def write(self) -> None:
        """Once this returns, `url` says whether the story is there or stays with the operator."""
        record = self.writes.get(KEY)
        if record == NONE_TO_BE_HAD or not (record.name or self.view.run.is_embargoed):
            return
        story = marked(self.writes, KEY, self.view.fitted_story())
        try:
            if not record.name:
                self._create(story)
            if self.writes.get(KEY).digest != digest(story):
                self._update(story)
        except Refused as refused:
            log.info("the findings stay with the operator", run=self.view.run.id, error=str(refused))
            self.writes.put(KEY, NONE_TO_BE_HAD)
        if self.url and not self.writes.get("advisory-reader").digest:
            self._share()

    def _share(self) -> None:
        starter = self.view.run.spec.starter
        # A run that began by itself may be in the name of a pull request's author, or of nobody.
        with ignoring(403, 404, 422):
            if self.repo.can_write(User(login=starter)):
                self.repo.share_advisory(self.writes.get(KEY).name, starter)
        self.writes.put("advisory-reader", Written(digest="done"))

    def _create(self, story: str) -> None:
        title = self.view.render("embargo", "title")
        advisory, fresh = create_once(
            self.repo,
            self.writes,
            KEY,
            lambda: self.repo.create_advisory(title, story),
            lambda: next(filter(self._is_our_draft, self.repo.newest_draft_advisories()), None),
        )
        self.writes.put(KEY, Written(name=advisory.ghsa_id, digest=digest(story) if fresh else ""))

    def _update(self, story: str) -> None:
        name = self.writes.get(KEY).name
        # An edit would be public once a person has published it, and would undo their rewriting of it.
        if self._is_our_draft(self.repo.advisory(name)):
            done = Written(name=name, digest=digest(story))
            edit_surely(self.repo, self.writes, KEY, lambda: self.repo.edit_advisory(name, story), done)
        else:
            self.writes.put(KEY, NONE_TO_BE_HAD)

    def _is_our_draft(self, advisory: Advisory) -> bool:
        is_marked = (advisory.description or "").startswith(marked(self.writes, KEY, "").strip())
        # A stranger's report becomes a draft when it is accepted, and they can read it.
        is_ours = advisory.author is None or advisory.author.login == self.repo.app.login
        return advisory.state == "draft" and is_marked and is_ours
