name: work
title: Carry out a plan
titleAr: تنفيذ خطة
description: Carries out the issue's approved plan, or the plan file that you name, as parallel subtasks.
defaultGate: review
reads: approved-plan
stages:
  - id: split
    title: Split
    titleAr: التقسيم
    agent: planner
    model: balanced
    pre: [subtasks]
    artifact: subtasks.md
    prompt: >-
      The plan below is settled. Divide it into subtasks without adding to it or leaving anything out, and write
      nothing else but a line on any step that the code no longer fits.
    post: [subtasks]
    gate: auto

  - uses: feature/build
    prompt: Carry out the plan below, with tests. It is given as it reads now, and it wins over any summary of it.

  - uses: task/test
    prompt: Check the change against each step and acceptance criterion of the plan, by running it where you can.

  - uses: task/debug
  - uses: task/ship
