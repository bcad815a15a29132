"""Plays the maintainer in the demo, knowing only what GitHub's pages would show."""

import time
from collections.abc import Callable

from flowkeeper.playground.github.issues import Comment, Issue
from flowkeeper.playground.github.pulls import Pull

# Who spoke, where, and what they said, in Markdown.
Say = Callable[[str, str, str], None]
QUESTION = "@flowkeeper Where are the billing dates worked out, and can you mend this?"


class Maintainer:
    def __init__(self, issue: Issue, say: Say) -> None:
        self._issue, self._say = issue, say
        self._read: set[int] = set()

    def fix_the_bug(self, keep_waiting: Callable[[], bool]) -> bool:
        """Whether the run ends with a proven fix in a pull request that is ready."""
        self._say(self._issue.author, _where(self._issue), f"# {self._issue.title}\n\n{self._issue.body}")
        self._ask(keep_waiting)
        self._issue.comment("/flow bugfix")
        while keep_waiting():
            for comment in self._unread():
                self._say(comment.author, _where(comment.issue), comment.body)
                if "Approve this pull request" in comment.body and isinstance(comment.issue, Pull):
                    comment.issue.review("approved")
                    self._say("maintainer", _where(comment.issue), "Approves.")
                elif comment.author != "maintainer" and "@maintainer" in comment.body:
                    return self._conclude(comment)
            time.sleep(0.05)
        return False

    def _ask(self, keep_waiting: Callable[[], bool]) -> None:
        question = self._issue.comment(QUESTION)
        while self._issue.comments[-1] is question and keep_waiting():
            time.sleep(0.05)
        for comment in self._unread():
            self._say(comment.author, _where(comment.issue), comment.body)

    def _unread(self) -> list[Comment]:
        comments = [comment for thread in self._issue.repo.threads for comment in thread.comments]
        unread = sorted((each for each in comments if each.id not in self._read), key=lambda each: each.id)
        self._read.update(each.id for each in unread)
        return unread

    def _conclude(self, last: Comment) -> bool:
        pull = last.issue
        if not isinstance(pull, Pull) or "**Done**" not in last.body:
            return False
        verify = pull.checks.get("flow / verify")
        return (
            not pull.draft
            and verify is not None
            and (verify.conclusion, verify.title) == ("success", "Proven")
        )


def _where(thread: Issue) -> str:
    return f"{'pull request' if thread.is_pull else 'issue'} #{thread.number}"
