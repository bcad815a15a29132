"""What GitHub should show for a run. Pure: the publisher writes the difference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from flowkeeper.caching import cached_property
from flowkeeper.definitions.format import Language
from flowkeeper.engine.notices import Notice
from flowkeeper.engine.run import Run
from flowkeeper.publish import status, suggestions, wording
from flowkeeper.text.markdown import fenced, fit
from flowkeeper.text.secrets import redact
from flowkeeper.text.visible import reveal

DIFF_PART_BYTES = 50_000
MAX_DIFF_PARTS = 10


@dataclass(frozen=True)
class Links:
    artifacts_url: str
    # The run's page. Empty where no console is served.
    page: str = ""
    # The comment that a notice became, by its index. Empty until it is posted.
    comment: Callable[[int], str] = lambda index: ""

    def stage(self, stage_id: str) -> str:
        return self.page and f"{self.page}?stage={stage_id}"

    def artifact(self, name: str) -> Markup:
        return Markup(f"{self.artifacts_url}/{name}")


@dataclass(frozen=True)
class View:
    run: Run
    links: Links
    secrets: Sequence[str]
    # The private draft advisory that holds a confidential run's findings.
    advisory: str | None = None

    @property
    def language(self) -> Language:
        return self.run.spec.config.language

    def render(self, template: str, macro: str, *args: object) -> str:
        return wording.body(self._macros.render(template, macro, *args), self.secrets, self.language)

    @cached_property
    def _macros(self) -> wording.Macros:
        return wording.Macros(run=self.run, links=self.links, secrets=self.secrets)

    def status_comment(self) -> str:
        if self.run.is_embargoed:
            return self.render("embargo", "comment", self.advisory)
        return self.render("status", "comment")

    def whole_story(self) -> str:
        """Never for a public place."""
        return redact(self._macros.render("story", "document"), self.secrets)

    def fitted_story(self) -> str:
        story = wording.directed(self.whole_story(), self.language)
        return fit(story, wording.MAX_BODY_BYTES, self.render("embargo", "cut"))

    def title(self) -> str:
        return status.title(self.run, self.secrets)

    def description(self) -> str:
        return self.render("receipt", "pull_request")

    def comments(self, notice: Notice) -> list[str]:
        if self.run.plan.judges_change and notice.kind in ("ended", "stop"):
            # Its check run says these, and a comment for each push would be noise.
            return []
        if echo := notice.echo:
            words = "" if notice.private else echo.text
            return [self.render("replies", "echo", echo.actor, echo.by_token, echo.line, words)]
        if self.run.plan.answers:
            # Its one comment is the answer, or why there is none.
            if notice.kind != "ended":
                return []
            return [suggestions.as_plain_code(self.render("answers", "comment", notice))]
        if notice.private:
            # Only news that is for somebody is given at all, and none of what it says.
            is_due = notice.to and notice.kind not in ("withheld", "review-request")
            return [self.render("embargo", "notice", notice, self.advisory)] if is_due else []
        if notice.kind != "hold":
            body = self.render("notices", notice.kind.replace("-", "_"), notice)
            return [suggestions.as_plain_code(body)]
        # Redacting could hide code from the one person who has to read it. Policy has refused secrets.
        parts = [Markup(fenced(part, "diff")) for part in _split(reveal(notice.text))]
        if len(parts) > MAX_DIFF_PARTS or any(len(part.encode()) > wording.MAX_BODY_BYTES for part in parts):
            parts = [Markup()]
        texts = (
            self._macros.render("notices", "hold", notice, each, n, len(parts))
            for n, each in enumerate(parts, 1)
        )
        first, *rest = (wording.directed(text, self.language) for text in texts)
        before = suggestions.as_plain_code(self.render("notices", "before_diff", notice))
        together = f"{before}\n\n{first}".strip()
        fits = not before or len(together.encode()) <= wording.MAX_BODY_BYTES
        return [together, *rest] if fits else [before, first, *rest]


def _split(diff: str) -> list[str]:
    parts: list[list[str]] = [[]]
    size = 0
    for line in diff.rstrip("\n").split("\n"):
        length = len(line.encode()) + 1
        if size and size + length > DIFF_PART_BYTES:
            parts.append([])
            size = 0
        parts[-1].append(line)
        size += length
    return ["\n".join(lines) for lines in parts]
