name: understand
title: Learn the project
titleAr: فهم المشروع
description: Learns how the project is built and tested, and proposes its AGENTS.md and Flowkeeper configuration.
defaultTask: Learn this project.
defaultGate: review
stages:
  - id: learn
    title: Learn
    titleAr: الاستكشاف
    agent: researcher
    pre: [context]
    artifact: project.md
    prompt: >-
      Learn this project as a new maintainer would: what it is for, its parts and how they depend on each other, and
      the conventions that its code, history and CI show. Run its commands to set up, test, lint and format, and report
      which work. Note the traps that a newcomer would fall into.
    gate: auto

  - id: propose
    title: Propose
    titleAr: الاقتراح
    agent: coder
    scope: [AGENTS.md, .github/flowkeeper.yml, .github/flowkeeper.yaml]
    artifact: proposal.md
    prompt: >-
      From project.md, write AGENTS.md: under a hundred lines of what an agent can't see at a glance, with commands that
      were seen to work. If it exists, keep what is true and correct the rest. Then write `.github/flowkeeper.yml`, with
      only the keys that improve on the commands listed below: `setup`, `format` and `checks` (lists of commands), and
      `test` (one command, with `{TESTS}` where test files go and `{REPORT}` as the path of a JUnit XML report).
    post: [lint]
    onFail: propose
    maxLoops: 2
    gate: auto

  - uses: task/ship
