name: fix-ci
title: Fix failing CI
titleAr: إصلاح فحوص CI الفاشلة
description: Reads the log of a pull request's failing checks, and fixes their cause.
defaultGate: review
stages:
  - id: debug
    title: Debug
    titleAr: تتبّع الخلل
    agent: debugger
    pre: [ci]
    artifact: debugging.md
    prompt: >-
      The repository's CI fails on this commit. Reproduce the failure here if you can, and fix its cause. Keep the
      intent of the change under review, and never skip or weaken a check to get it to pass.
    gate: auto

  - uses: task/ship
    prompt: Write the title and description for this fix to the failing checks.
    gateQuestion: Is this the right fix?
    gateQuestionAr: هل هذا هو الإصلاح الصحيح؟
