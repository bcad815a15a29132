name: feature
title: Build a feature
titleAr: بناء ميزة
description: Asks what is unclear, writes a spec and a plan, builds it as parallel subtasks, and checks it against the spec.
defaultGate: review
sizes:
  small: {skip: [clarify, note]}
stages:
  - id: clarify
    title: Clarify
    titleAr: الاستيضاح
    agent: thinker
    model: balanced
    pre: [context]
    artifact: requirements.md
    prompt: >-
      Find where this request could be read in two ways that lead to different features: who it is for, what is in and
      out, what happens on errors, and what must keep working. Settle what the code and its history can settle. If
      anything that matters is left, ask. Otherwise, and once you have the answers, list the requirements in a few
      lines, each with where it came from. Propose no design yet.
    gate: auto

  - id: spec
    title: Spec
    titleAr: المواصفات
    agent: thinker
    artifact: spec.md
    restate: true
    prompt: >-
      Specify this feature from the outside, following requirements.md if there is one. The finished work is tested
      against your acceptance criteria one by one, so give each a number and make it checkable.
    gate: default
    gateQuestion: Is this the feature that you want?
    gateQuestionAr: هل هذه هي الميزة التي تريدها؟

  - id: plan
    title: Plan
    titleAr: الخطة
    agent: planner
    artifact: plan.md
    prompt: Plan the work that spec.md describes. Every acceptance criterion belongs to a subtask, with its test.
    post: [subtasks]
    gate: default
    gateQuestion: Is this plan right?
    gateQuestionAr: هل هذه الخطة صحيحة؟

  - id: build
    title: Build
    titleAr: البناء
    agent: coder
    subtasks: true
    artifact: changes.md
    prompt: Carry out plan.md, with tests. Where the plan is silent, spec.md decides.
    gate: auto

  - uses: task/test
    title: QA
    titleAr: ضمان الجودة
    prompt: >-
      Go through the acceptance criteria in spec.md one by one, running each, and give a line to each. The parts were
      written separately, so try the places where they meet.

  - uses: task/debug

  - id: note
    title: Hand-over note
    titleAr: مذكرة التسليم
    agent: analyst
    model: fast
    artifact: hand-over.md
    keep: note
    prompt: >-
      Write a note of under a page for whoever works on this issue next, who will have seen none of this. In place of
      your usual sections, give what was built and where, the decisions and their reasons, the traps that you would
      warn of, and what is left undone. Take it from the diff, not from the plan.
    gate: auto

  - uses: task/ship
