name: bugfix
title: Fix a bug
titleAr: إصلاح خلل
description: Finds the cause, shows the bug with a failing test, fixes it and proves the fix.
defaultGate: review
stages:
  - id: analyze
    title: Analyze
    titleAr: التحليل
    agent: analyst
    pre: [context]
    artifact: analysis.md
    prompt: >-
      Find the root cause of the reported bug. Confirm it by running the code where you can. Plan the test that
      will show the bug and the smallest fix that removes its cause.
    gate: default
    gateQuestion: Is this the cause, and is the plan right?
    gateQuestionAr: هل هذا هو السبب، وهل الخطة صحيحة؟

  - id: reproduce
    title: Reproduce
    titleAr: إعادة إنتاج الخلل
    agent: coder
    writes: tests
    artifact: reproduction.md
    prompt: >-
      Write the test that shows the bug, following analysis.md. It must fail now, on its own assertion, and pass
      once the bug is fixed. Use only names that exist now. Correct any existing test that expects the buggy
      behaviour. If a test already fails because of this bug, say which, and change nothing. Do not fix the bug.
    post: [fails-before]
    onFail: reproduce
    maxLoops: 2
    gate: auto

  - id: fix
    title: Fix
    titleAr: الإصلاح
    agent: debugger
    artifact: fix.md
    prompt: >-
      Remove the cause of the bug, following analysis.md, so that the new tests pass and every other test keeps
      passing. Leave the new tests and the test runner's configuration as they are.
    gate: auto

  - id: verify
    title: Verify
    titleAr: التحقق
    agent: tester
    pre: [proof, checks]
    artifact: verification.md
    prompt: >-
      Judge what the test runs cannot: whether the change fixes what was reported, at its cause and for
      neighbouring inputs too, and whether it changes anything that it should not.
    onFail: fix
    maxLoops: 3
    gate: auto

  - uses: task/ship
    prompt: Write the title and description for this fix. Say what was wrong, why, and what changes for users.
    gateQuestion: Is this fix ready to merge?
    gateQuestionAr: هل هذا الإصلاح جاهز للدمج؟
