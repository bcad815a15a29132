"""What must hold at the end, judged by GitHub's contents and the model's log alone."""

from collections import Counter

from tests.chaos.stories import BOT, NOT_STOPPED, STOPPED

# After these a person may have to resume. Any other stop is a fault of Flowkeeper's.
FAIR_STOPS = ("GitHub is not answering", "The model is busy or down", "was interrupted 10 times")


def problems_of(story):
    checks = lost_commands, wrong_comments, repeated_writes, paid_twice, pending_checks, wrong_end
    return [f"{story.name}: {problem}" for check in checks for problem in check(story)]


def lost_commands(story):
    if story.awaited:
        yield f"still waiting for {story.awaited!r}"


def wrong_comments(story):
    left = story.notices
    for phrase in story.replies:
        if found := next((each for each in left if phrase in each.body), None):
            left.remove(found)
    # A run may have gone on by itself before it was told to.
    needless = [each for each in left if NOT_STOPPED in each.body or "This run has ended" in each.body]
    for comment in left:
        is_fair_stop = STOPPED in comment.body and any(reason in comment.body for reason in FAIR_STOPS)
        if not (is_fair_stop or comment in needless[: story.resumes]):
            yield f"a comment too many: {comment.body[:400]!r}"


def repeated_writes(story):
    repo = story.repo
    made = Counter(
        [
            *(f"comment {each.body.splitlines()[0]}" for each in story.comments),
            *(f"check run {each.external_id} on {each.head_sha[:7]}" for each in repo.check_runs),
            *("status comment" for _ in story.statuses),
            *("pull request" for _ in repo.pulls),
            *("branch" for name in repo.branches if name != "main"),
            *("review" for pull in repo.pulls for each in pull.reviews if each.author == BOT),
        ]
    )
    yield from (f"repeated {count} times: {what}" for what, count in made.items() if count > 1)


def paid_twice(story):
    """Work is finished once its answer is on GitHub, or a later stage has begun."""
    stages = list(dict.fromkeys((bill.stage, bill.is_revised) for bill in story.bills))
    furthest, answers = 0, {}
    for bill in story.bills:
        place = stages.index((bill.stage, bill.is_revised))
        if place < furthest or bill.published & answers.setdefault(bill.work, set()):
            yield f"paid again for {bill.stage} {bill.subtask}"
        furthest = max(furthest, place)
        answers.setdefault(bill.work, set()).add(bill.stamp)


def lost_answers(story):
    """Last words that were paid for, and asked for again because a fault came before they were stored."""
    answers = [bill.work for bill in story.bills if bill.stamp]
    return len(answers) - len(set(answers))


def pending_checks(story):
    latest = {(each.head_sha, each.name): each for each in story.repo.check_runs}.values()
    for check in story.repo.check_runs:
        if not check.conclusion or (check.conclusion == "action_required" and check in latest):
            yield f"left pending: {check} on {check.head_sha[:7]}"


def wrong_end(story):
    if story.awaited:
        return
    [pull, *_], status = story.repo.pulls, story.statuses[-1].body
    if story.ending not in status:
        yield f"the status is not {story.ending!r}: {status[:300]!r}"
    for path, text in story.files.items():
        if story.repo.read(pull.head, path) != text:
            yield f"{path} is wrong in the pull request"
    if sum(each.author == BOT for each in pull.reviews) < story.reviews:
        yield "the review is missing"
    if "Done" in story.ending:
        if pull.draft:
            yield "the pull request is still a draft"
        if not pull.checks or any(check.conclusion != "success" for check in pull.checks.values()):
            yield f"not every check has passed: {list(pull.checks.values())}"
