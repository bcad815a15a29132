"""Runs whose input is about ten times the usual size, in one way each."""

from dataclasses import dataclass, field

from tests.support import shop

PARAGRAPH = "The **total** of [a cart](https://example.com) is off.\n\n- see `shop.py`, @someone\n\n"


@dataclass
class Story:
    flow: str = "bugfix"
    files: dict = field(default_factory=dict)
    # The issue's body, and the text after the command.
    text: str = "It is one price short."
    comments: int = 0
    # With these files, the subject is a pull request.
    proposed: dict = field(default_factory=dict)
    agents: dict = field(default_factory=dict)

    def instruct(self, agents):
        for stage, plan in (_reviewing(["shop.py:2"]) | self.agents).items():
            agents.plan(stage, **plan)

    def open_subject(self, repo):
        if self.proposed:
            repo.commit("change", self.proposed)
            return repo.open_pull("change")
        issue = repo.open_issue("Totals are wrong", self.text, by="maintainer")
        self.discuss(issue)
        return issue

    def discuss(self, thread):
        for number in range(self.comments):
            thread.comment(f"{number}. {PARAGRAPH * 5}", by="reviewer")


def _modules(count, value):
    return {f"parts/p{n // 50}/m{n}.py": f"NAME = {n}\nVALUE = {value}\n" * 10 for n in range(count)}


def long_text(size):
    text = (PARAGRAPH * size)[:size]
    return Story(text=text, agents={"analyze": {"say": text}})


def long_issue(size):
    return Story(comments=size)


def wide_change(size):
    edit = {"write": shop.GOOD_WORK["fix"], "run": "sed -i 's/VALUE = 1/VALUE = 2/' parts/*/*.py"}
    return Story(files=_modules(size, 1), agents={"fix": edit})


def _reviewing(places):
    cited = [f"- **Optional** `{place}`: Name it." for place in places]
    return {stage: {"say": "\n\n".join([*cited, "VERDICT: PASS"])} for stage in ("review", "audit")}


def wide_review(size):
    agents = _reviewing(f"{path}:2" for path in list(_modules(size, 1))[::100])
    return Story("review", _modules(size, 1), proposed=_modules(size, 2), agents=agents)


def many_hunks(size):
    """In one file, which grows with them."""
    body = "    price = price + 0\n" * 8
    rates = "".join(f"def rate{n}(price):\n{body}    return price * 1\n\n\n" for n in range(size))
    edit = {"write": shop.GOOD_WORK["fix"], "run": "sed -i 's/price . 1/price * 2/' rates.py"}
    agents = _reviewing(f"rates.py:{12 * n + 10}" for n in range(0, size, 10))
    return Story(files={"rates.py": rates}, agents={"fix": edit} | agents)


def long_log(size):
    noise = f"yes 'shop.py:2 INFO one more line' | head -c {size}000000"
    config = shop.CONFIG.replace("test: ", f"test: {noise}; ")
    return Story(files={".github/flowkeeper.yml": config}, agents={"analyze": {"run": noise}})


def many_tests(size):
    case = '<testcase classname="tests.test_all.All" name="test_{n}" file="tests/test_all.py" line="{n}"/>'
    pad = f"""
if not arguments.files:
    cases = "".join(f'{case}' for n in range({size}))
    report = Path(arguments.junit)
    report.write_text(report.read_text().replace("</testsuite>", cases + "</testsuite>"))
sys.exit("""
    return Story(files={"run_tests.py": shop.FILES["run_tests.py"].replace("\nsys.exit(", pad)})


def long_flow(size):
    stages = "".join(f"  - {{id: s{n}, agent: coder}}\n" for n in range(size))
    agents = {f"s{n}": {"write": {f"f{n}.txt": "Done.\n"}, "say": PARAGRAPH * 20} for n in range(size)}
    flow = f"name: long\ndefaultGate: auto\nstages:\n{stages}"
    return Story("long", {".github/flowkeeper/flows/long.yml": flow}, agents=agents)


STORIES = {
    "tests": ("A report of {:,} tests", many_tests, 50_000),
    "hunks": ("A fix of {:,} hunks", many_hunks, 300),
    "comments": ("An issue with {:,} comments", long_issue, 500),
    "text": ("A command, an issue and an answer of {:,} characters", long_text, 65_000),
    "files": ("A fix that changes {:,} files", wide_change, 3000),
    "review": ("A review of {:,} files", wide_review, 3000),
    "log": ("A test log of {:,} MB", long_log, 100),
    "stages": ("A flow of {:,} stages", long_flow, 50),
}
# The others take four minutes more, and run when they are named. The service keeps some of the
# memory that the tests took, which would hide a later story's.
USUAL = ["comments", "hunks", "tests"]
