name: tests
title: Add tests
titleAr: إضافة اختبارات
description: Finds what is untested and writes tests for it, each shown to fail when the code is broken.
defaultTask: Add the tests that this project most lacks.
defaultGate: review
stages:
  - uses: bugfix/analyze
    id: survey
    title: Find the gaps
    titleAr: إيجاد ما ينقصه الاختبار
    artifact: gaps.md
    prompt: >-
      Find the behaviour that no test would notice breaking, in the code that the task names or else in the code that
      users depend on most. Use a coverage tool if one is installed, but a line that runs is not a line that is
      checked. List at most fifteen cases, the costliest to get wrong first, each with its input and expected result.
    gateQuestion: Are these the tests worth having?
    gateQuestionAr: هل هذه هي الاختبارات التي تستحق الإضافة؟

  - id: write
    title: Write the tests
    titleAr: كتابة الاختبارات
    agent: coder
    writes: tests
    artifact: tests.md
    prompt: Write the tests that gaps.md lists. They must pass on the code as it is. Keep every existing test.
    post: [can-fail]
    onFail: write
    maxLoops: 2
    gate: auto

  - uses: task/test
    id: verify
    title: Verify
    titleAr: التحقق
    prompt: >-
      Only tests were added. Check that each asserts what a user would call right, and that the mutations in tests.md
      are bugs that someone could really write, not crashes that any call would notice.
    onFail: write

  - uses: task/ship
