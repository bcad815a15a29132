from flowkeeper.handlers.validation import CHECK_NAME


def test_a_bug_is_fixed_in_arabic(new_repo, bench):
    repo = new_repo(config="language: ar\n")
    issue, calls = repo.report_bug(), len(bench.hub.requests)
    issue.comment("/flow bugfix --gate=auto", by="stranger")
    assert len(bench.hub.requests[calls:]) <= 2

    for command, reply in {
        "/flow help": "| إصلاح خلل |",
        "/flow bugfix --gate=auto": "لا يوجد خيار باسم",
        "/flow bugfx": "هل تقصد",
        "/flow bugfix --dry-run": "| إعادة إنتاج الخلل |",
        "/flow bugfix": "هل هذا هو السبب، وهل الخطة صحيحة؟",
    }.items():
        issue.comment(command)
        assert repo.expect(reply).startswith("<!-- flowkeeper ")
    assert "بانتظار الموافقة" in repo.status
    assert "Modern Standard Arabic" in repo.agents.requests[0].instructions

    approval = repo.pull.review("approved", by="reviewer")
    repo.expect("بيان التحقق: ثبت الإصلاح")
    assert approval.state == "DISMISSED"

    repo.click("ship", "موافقة")
    repo.expect("اكتمل العمل")
    repo.pull.merge()
    assert issue.state == "closed"


def test_a_mistake_in_a_file_is_told_in_arabic_in_a_reply_and_in_a_check_run(new_repo):
    path, said = ".github/flowkeeper/flows/docs.yml", "غير معروف. هل تقصد"
    repo = new_repo({path: "name: docs\nstagse: []\n"}, config="language: ar\n")

    repo.report_bug().comment("/flow docs")
    assert "السطر 2" in repo.expect(said)

    repo.commit("topic", {path: "name: docs\nstages: [{id: a, agnet: analyst}]\n"})
    check = repo.open_pull("topic").checks[CHECK_NAME]
    assert said in check.annotations[0].message and said in check.summary

    repo.commit("main", {".github/flowkeeper.yml": "language: ar\ngateMod: auto\n"})
    repo.report_bug().comment("/flow bugfix")
    assert "gateMode" in repo.expect(said)


def test_a_broken_configuration_is_reported_in_english(new_repo):
    repo = new_repo(config="language: ar\nnonsense: 1\n")

    repo.report_bug().comment("/flow bugfix")

    repo.expect("Nothing was started, because a file")
