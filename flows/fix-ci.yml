name: fix-ci
title: Fix failing CI
description: Reads the log of a pull request's failing checks, and fixes their cause.
defaultGate: review
stages:
  - id: debug
    title: Debug
    agent: debugger
    pre: [ci]
    artifact: debugging.md
    prompt: >-
      The repository's CI fails on this commit. Reproduce the failure here if you can, and fix its cause. Keep the
      intent of the change under review, and never skip or weaken a check to get it to pass.
    gate: auto

  - id: ship
    title: Ship
    agent: shipper
    artifact: pull-request.md
    prompt: Write the title and description for this fix to the failing checks.
    gate: default
    gateQuestion: Is this the right fix?
