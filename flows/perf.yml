name: perf
title: Make it faster
titleAr: تحسين الأداء
description: Measures, finds the hotspot and changes it. Both commits are timed in turn, and the ratio is reported.
defaultGate: review
stages:
  - uses: refactor/pin
    id: baseline
    title: Baseline
    titleAr: القياس المرجعي
    agent: optimizer
    pre: [context]
    artifact: baseline.md
    prompt: >-
      Get the slowness that the task describes to show, on an input like the user's, and report the time. In new files,
      pin the results of the code concerned with tests, including the edge cases that a faster version could get wrong.
    onFail: baseline

  - id: hotspot
    title: Find the hotspot
    titleAr: إيجاد موضع البطء
    agent: optimizer
    writes: none
    artifact: hotspot.md
    prompt: >-
      Profile the benchmark. Say where the time goes, with the figures, then propose the one change that would save the
      most, what it should save, and what it costs in memory or clarity.
    gate: default
    gateQuestion: Is this change worth making?
    gateQuestionAr: هل يستحق هذا التغيير التنفيذ؟

  - id: change
    title: Change
    titleAr: التغيير
    agent: optimizer
    artifact: changes.md
    prompt: Make the change that hotspot.md proposes. Leave the pinned tests and the benchmark as they are.
    gate: auto

  - uses: bugfix/verify
    pre: [pinned, checks, benchmark]
    prompt: >-
      Check that the gain is real for users: no shortcut for the benchmark's own input, no cache that grows for ever or
      goes stale, and no result that differs from `$FLOW_BASE`.
    onFail: change

  - uses: task/ship
    prompt: Write the title and description for this change. Give no timing of your own, since the receipt has the measured one.
