"""The scripted model's answers. Its words are fixed; the output that it quotes is real."""

import re
from pathlib import Path
from string import Template

from flowkeeper.playground.model import Reply, Request
from flowkeeper.playground.sample import answering, stages
from flowkeeper.playground.sample.stages import STAGES, Part

FLOWS = (
    "bugfix",
    "task",
    "quality",
    "cheap",
    "fast",
    "review",
    "impl-review",
    "fix-ci",
    "check",
    "ask",
    "prove",
)

CANNOT_READ = "_This model is a script, and can't read reviews or notes. It has one revision prepared._"
OTHER_TASK = "_This model is a script. Whatever the task says, it works on the sample's billing-day bug._"
ALREADY_FIXED = "The billing-day bug is already fixed here, and it is the only one that this script knows."
START_AFRESH = "Would you like it back? Choose **Start afresh** at the top of the playground's page."
REVISED = "I'm a script, and can't read this. I made the one revision that I have prepared: {revision}."
NOT_REVISED = "I'm a script, and can't read this. I have no other revision prepared, so I changed nothing."

_THREAD = re.compile(r"^- Comment (\d+), on `(.*?)`", re.M)
_VERDICTS = re.compile(r"End with one line: `(VERDICT: \w+)` or `(VERDICT: \w+)`")
_ADDITION = re.compile("It is added to your last answer|It replaces the part that you last added")


def script(request: Request) -> Reply:
    if request.stage == "answer":
        return answering.answer(request)
    part = _part(request)
    if part.needs_bug and stages.is_fixed_on_base(request):
        may_ask = "`QUESTION: <" in request.prompt
        return Reply(
            f"{ALREADY_FIXED}\n\nQUESTION: {ALREADY_FIXED} {START_AFRESH}" if may_ask else ALREADY_FIXED
        )
    turns = [[stages.SHOW_BASE]] * part.needs_bug + part.work(request)
    if request.turn < len(turns):
        return Reply(calls=turns[request.turn])
    paragraphs = *_report(part, request), _admission(part, request), *_replies(part, request)
    return Reply("\n\n".join(filter(None, [*paragraphs, _verdict(part, request)])))


def _part(request: Request) -> Part:
    # A critic is asked under the name of the stage that it judges.
    if "VERDICT: APPROVE" in request.instructions:
        return STAGES["critic"]
    if "- Write each finding" in request.prompt:
        return STAGES["audit"]
    # A person's own flow can have any stage.
    writes = "- Leave your change in the working tree." in request.prompt
    return STAGES.get(request.stage, STAGES["code"] if writes else stages.NO_PART)


def _report(part: Part, request: Request) -> list[str]:
    if _finds_fault(part, request):
        return [_text(f"{part.artifact}-failed", request)]
    is_revised = part.revision and stages.is_revising(request)
    if is_revised and _ADDITION.search(request.prompt):
        return [_text(part.revision, request)]
    return [_text(part.artifact, request), _text(part.revision, request) if is_revised else ""]


def _finds_fault(part: Part, request: Request) -> bool:
    return part.judges and not request.results[-1].text.endswith("[Exit status 0]")


def _text(name: str, request: Request) -> str:
    template = (Path(__file__).with_name("artifacts") / f"{name}.md").read_text(encoding="utf-8")
    output = request.results[-1].text.rpartition("\n")[0] if request.results else ""
    return Template(template).substitute(output=output, place=stages.place_of_fix(request)).strip()


def _admission(part: Part, request: Request) -> str:
    if not part.needs_bug:
        return ""
    if request.messages or "# From the maintainers" in request.prompt:
        return CANNOT_READ
    return "" if "billing day" in request.prompt.lower() else OTHER_TASK


def _replies(part: Part, request: Request) -> list[str]:
    if not part.change or not stages.owes_replies(request):
        return []
    has_edited = any(result.tool == "edit" for result in request.results)
    # The prompt quotes the last answer.
    is_new_plan = part.is_plan and _text(part.revision, request).partition("\n")[0] not in request.prompt
    answer = REVISED.format(revision=part.change) if has_edited or is_new_plan else NOT_REVISED
    threads = _THREAD.findall(request.prompt)
    return [f"REPLY {thread}: {answer}" for thread, path in threads if path.startswith(part.folder)]


def _verdict(part: Part, request: Request) -> str:
    asked = _VERDICTS.search(request.prompt)
    return asked[2 if _finds_fault(part, request) else 1] if asked else ""
