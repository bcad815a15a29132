name: refactor
title: Refactor
titleAr: إعادة هيكلة
description: Pins today's behaviour with tests, then restructures the code with those tests untouched and passing.
defaultGate: review
stages:
  - uses: bugfix/analyze
    prompt: >-
      Plan this restructuring, which must change no behaviour. Name the interface that stays as it is, the steps, and
      the behaviour that must be pinned through that interface first: results, errors, order and side effects.
    gateQuestion: Is this the structure that you want?
    gateQuestionAr: هل هذه هي البنية التي تريدها؟

  - id: pin
    title: Pin the behaviour
    titleAr: تثبيت السلوك
    agent: coder
    writes: tests
    artifact: pins.md
    prompt: >-
      Pin what the code does today, oddities included, following analysis.md. Put the tests in new files, and call only
      what will keep its name, since nobody may edit them afterwards.
    post: [passes-before]
    onFail: pin
    maxLoops: 2
    gate: auto

  - id: refactor
    title: Refactor
    titleAr: إعادة الهيكلة
    agent: coder
    artifact: changes.md
    prompt: >-
      Restructure the code as analysis.md describes, in small steps, running the pinned tests after each. Change no
      behaviour, even to fix a bug: report it instead. Remove what the change leaves unused.
    gate: auto

  - uses: bugfix/verify
    pre: [pinned, checks]
    prompt: >-
      Look for any difference in behaviour that the pinned tests miss, by running the same inputs here and on
      `$FLOW_BASE`. Then judge whether the code has the structure that analysis.md promised.
    onFail: refactor

  - uses: task/ship
