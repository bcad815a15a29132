"""What people do, going only by what GitHub shows them. A story yields each thing that it then waits for."""

from tests.chaos.agents import ENDLESS, REVISION, SUBTASKS
from tests.support import shop, subtasks
from tests.support.conversation import ROLES

BOT = "flowkeeper[bot]"
PLAN_GATE, LAST_GATE = "is the plan right?", "ready to merge?"
STOPPED, NOT_STOPPED = "The run stopped", "The run has not stopped"
HELP, CANCELLED, PROVEN = "These are the commands", "The run is cancelled", "**Done**. The fix is proven"


class Story:
    def __init__(self, hub, app, owner, plot):
        files = shop.FILES | subtasks.FILES | {"AGENTS.md": f"This is the shop of {owner}."}
        self.name, self.repo = (
            f"{owner} ({plot.__name__})",
            hub.create_repo(f"{owner}/shop", files, roles=ROLES),
        )
        hub.install(app, self.repo)
        self.commands, self.bills, self.resumes = [], [], 0
        # At the end: a phrase of each comment, the status, the branch's files and the bot's reviews.
        self.replies, self.ending, self.files, self.reviews = [], "", {}, 0
        self._steps = plot(self)
        self.awaited, self._has_come = next(self._steps)

    def go_on(self):
        """Whether anything was done."""
        if len(stops := self.said(STOPPED)) > self.resumes and self.awaited:
            self.resumes += 1
            self.command(stops[-1].issue, "/flow resume")
        elif self.awaited and self._has_come():
            self.awaited, self._has_come = next(self._steps, (None, None))
        else:
            return False
        return True

    def command(self, thread, text):
        self.commands.append(thread.comment(text))

    def report_bug(self, command):
        issue = self.repo.open_issue("Totals are wrong", "It is one price short.", by="maintainer")
        self.command(issue, command)
        return issue

    def reply(self, phrase):
        self.replies.append(phrase)
        return phrase, lambda: len(self.said(phrase)) >= self.replies.count(phrase)

    def end(self, phrase):
        self.ending = phrase
        return phrase, lambda: any(phrase in each.body for each in self.statuses)

    @property
    def comments(self):
        return [each for thread in self.repo.threads for each in thread.comments if each.author == BOT]

    @property
    def statuses(self):
        return [each for each in self.comments if each.body.partition("\n")[0].endswith(" status -->")]

    @property
    def notices(self):
        statuses = self.statuses
        return [each for each in self.comments if each not in statuses]

    def said(self, phrase):
        return [each for each in self.notices if phrase in each.body]

    def stops(self, reason):
        return sum(reason in each.body for each in self.said(STOPPED))

    def everything_shown(self):
        return " ".join(
            [*(each.body for each in self.comments), *(each.text for each in self.repo.check_runs)]
        )


def bugfix(story):
    issue = story.report_bug("/flow bugfix")
    yield story.reply(PLAN_GATE)
    story.command(story.repo.pulls[0], "/flow approve")
    story.command(issue, "/flow help")
    yield story.reply(HELP)
    yield story.reply(LAST_GATE)
    story.repo.pulls[0].review("approved", by="reviewer")
    story.files = shop.GOOD_WORK["code"]
    yield story.reply(PROVEN)
    yield story.end(PROVEN)


def revised(story):
    story.report_bug("/flow bugfix")
    yield story.reply(PLAN_GATE)
    story.repo.pulls[0].review("changes_requested", REVISION, by="reviewer")
    yield story.reply(PLAN_GATE)
    story.command(story.repo.pulls[0], "/flow approve")
    yield story.reply(LAST_GATE)
    story.command(story.repo.pulls[0], "/flow approve")
    story.files = shop.GOOD_WORK["code"]
    yield story.reply(PROVEN)
    yield story.end(PROVEN)


def cancelled(story):
    issue = story.report_bug(f"/flow bugfix {ENDLESS}")
    yield story.reply(PLAN_GATE)
    story.command(story.repo.pulls[0], "/flow approve")
    yield "an agent at work", lambda: any(bill.stage == "reproduce" for bill in story.bills)
    story.command(issue, "/flow cancel")
    story.files = {"shop.py": shop.BUGGY}
    yield story.reply(CANCELLED)
    yield story.end("**Cancelled** by")


def spread(story):
    story.report_bug("/flow spread")
    story.files = {f"{name}.txt": f"{name}\n" for name in SUBTASKS}
    yield story.reply("**Done**.")
    yield story.end("**Done**.")


def review(story):
    story.repo.commit("change", {"shop.py": shop.BUGGY.replace("[1:]", "[:-1]")})
    story.command(story.repo.open_pull("change"), "/flow review")
    story.reviews = 1
    yield story.end("**Changes are needed,**")


PLOTS = [bugfix, spread, review, cancelled, revised]
