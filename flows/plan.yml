name: plan
title: Research and plan
titleAr: البحث والتخطيط
description: Three scouts look at the code, at practice and at the docs; then the gaps are found and a plan is written.
defaultGate: review
stages:
  - id: patterns
    title: Repository patterns
    titleAr: أنماط المستودع
    agent: repo-scout
    parallel: scouts
    artifact: patterns.md
    prompt: Find what this repository already has that bears on the task.
    gate: auto

  - id: practice
    title: Practice
    titleAr: الممارسات
    agent: practice-scout
    parallel: scouts
    artifact: practice.md
    prompt: Find how this kind of work is done well, and how it usually goes wrong.
    gate: auto

  - id: docs
    title: Docs
    titleAr: التوثيق
    agent: docs-scout
    parallel: scouts
    artifact: docs.md
    prompt: Find what the libraries, formats and services that the task touches really do.
    gate: auto

  - id: gaps
    title: Gap analysis
    titleAr: تحليل الفجوات
    agent: gap-analyst
    artifact: gaps.md
    prompt: Hold the task against the scouts' reports, and find what a plan would otherwise miss.
    gate: auto

  - uses: feature/plan
    restate: true
    keep: plan
    prompt: >-
      Write the plan for this task from the scouts' reports, and close each gap in gaps.md or say why it stays open.
      Whoever carries it out will have the plan and nothing else. The depth asked for is {DEPTH}. A short plan is the
      criteria and the subtasks, in half a page. A standard plan adds the approach, the code to reuse and the risks. A
      deep plan also weighs the alternatives, and covers interfaces, stored data, rollout and the way back.
