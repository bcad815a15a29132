"""`/flow remember`: a writer's rule becomes a pull request. No model and no run has a part in it."""

import re
import unicodedata
from dataclasses import dataclass

from flowkeeper.definitions.rules import MAX_ALL_RULES, MAX_RULE, RULES_FOLDER
from flowkeeper.git.pushing import PushRefused
from flowkeeper.github.models import Pull, Review
from flowkeeper.handlers.context import EventContext
from flowkeeper.handlers.validation import queue_validation
from flowkeeper.publish.idempotent import digest, find_marked, marked
from flowkeeper.publish.wording import body, render
from flowkeeper.remotes.commit_messages import own_subject
from flowkeeper.remotes.proposals import Proposal
from flowkeeper.remotes.remote import possible_branch
from flowkeeper.runs import preflight
from flowkeeper.runs.guides import convention_at
from flowkeeper.store.writes import Writes, Written
from flowkeeper.text.secrets import secrets_in
from flowkeeper.text.visible import visible_text

MAX_NAME = 30
# The rule, who proposed it, and the command. Unlike a description, a branch's name can't be edited.
_BRANCH = re.compile(r"remember-[0-9a-f]{6}-(?P<login>[\w-]+)-[0-9a-f]{4}\Z")

# A macro of remembering.md, and its values.
_Answer = tuple[str, *tuple[object, ...]]


@dataclass(frozen=True)
class Rule:
    text: str

    @classmethod
    def shown_of(cls, typed: str) -> "Rule":
        # It followed a word in the comment, where backticks at its start opened no block of code.
        return cls(visible_text(f"remember {typed}").removeprefix("remember").strip())

    @property
    def id(self) -> str:
        """The same whatever the letter case, the spacing and the closing stop."""
        return digest(" ".join(self.text.casefold().split()).rstrip(".!"))[:6]

    @property
    def name(self) -> str:
        plain = unicodedata.normalize("NFKD", self.text).encode("ascii", "ignore").decode().lower()
        words = "-".join(re.findall("[a-z0-9]+", plain)) + "-"
        return words[: words.rfind("-", 0, MAX_NAME) + 1] + self.id

    @property
    def path(self) -> str:
        return f"{RULES_FOLDER}/{self.name}.md"


def remember(context: EventContext, typed: str) -> None:
    """Raises one of REFUSALS."""
    writes = Writes(context.runs.database, f"{context.key}-rule")
    # What was refused must not be proposed after all when GitHub delivers it again.
    if writes.get("answer").completed:
        return
    macro, *values = _answer(context, writes, typed)
    context.reply(render("remembering", macro, *values, language=context.language, secrets=context.secrets))
    writes.put("answer", Written(completed=True))


def dismiss_own_approval(context: EventContext, review: Review, pull: Pull) -> None:
    """The App opened the pull request, so GitHub would count the approval of the rule's own author."""
    repo, named = context.repo, _BRANCH.search(pull.head.ref)
    if not (named and pull.author == repo.app.login and named["login"] == review.author.lower()):
        return
    if not context.trigger.catalog.config.self_approval and repo.is_protected(pull.base.ref):
        repo.dismiss(pull.number, review.id, render("remembering", "own_approval", language=context.language))


def _answer(context: EventContext, writes: Writes, typed: str) -> _Answer:
    rule = Rule.shown_of(typed)
    if not (pull := _opened_earlier(context, writes)):
        if objection := _against_text(context, rule) or _against_adding(context, rule):
            return objection
        try:
            pull = _propose(context, writes, rule)
        except PushRefused as refusal:
            return "refused", str(refusal)
    # GitHub's news of our own pull request is ignored, and this check may be a required one.
    queue_validation(context, pull)
    return "proposed", pull.number, rule.text != typed.strip()


def _opened_earlier(context: EventContext, writes: Writes) -> Pull | None:
    """By this very command, before a kill. It may have been merged or closed since."""
    if not writes.get("pull").name:
        return None
    found = find_marked(context.repo, writes, "pull", context.repo.own_issues())
    return context.repo.pull(found.number) if found else None


def _against_text(context: EventContext, rule: Rule) -> _Answer | None:
    if not any(map(str.isalnum, rule.text)):
        return ("empty",)
    if len(rule.text) > MAX_RULE:
        return "too_long", MAX_RULE
    return ("secret",) if secrets_in(rule.text, context.secrets) else None


def _against_adding(context: EventContext, rule: Rule) -> _Answer | None:
    catalog = context.trigger.catalog
    rules = catalog.rules
    for path, text in rules.texts.items():
        if Rule(text).id == rule.id:
            return "known", path
    if rule.path in rules.texts or rule.path in rules.left_out:
        return "reworded", rule.path
    if len(rule.text) > rules.room:
        return "full", RULES_FOLDER, MAX_ALL_RULES
    start, taken = possible_branch(context.remote, f"{catalog.config.branch_prefix}remember-{rule.id}-")
    pulls = (context.repo.open_pull_from(branch) for branch in taken if branch.startswith(start))
    waiting = next(filter(None, pulls), None)
    return ("waiting", waiting.number) if waiting else None


def _propose(context: EventContext, writes: Writes, rule: Rule) -> Pull:
    preflight.require(context.repo, {"contents": "write", "pull_requests": "write"})
    config, tip = context.trigger.catalog.config, context.trigger.default_head
    person, repository = context.payload.sender, context.remote.repository
    name = f"remember-{rule.id}-{person.login.lower()}-{digest(context.key)[:4]}"
    description = render(
        "remembering", "description", person.login, context.payload.number, rule.text, rule.path,
        language=config.language,
    )  # fmt: skip
    convention = convention_at(repository, tip, repository.paths(tip))
    writes.put("pull", Written(name=name))
    return Proposal(
        remote=context.remote,
        config=config,
        person=person,
        persons_token=None,
        name=name,
        files={rule.path: f"{rule.text}\n".encode()},
        tip=tip,
        target=context.payload.repository.default_branch,
        title=own_subject(config, convention, f"Add the rule {rule.name}"),
        description=marked(writes, "pull", body(description, context.secrets, config.language)),
    ).open()
