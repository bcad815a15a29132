name: quality
title: Do a task with the most care
titleAr: تنفيذ مهمة بأعلى عناية
description: A task on the best models at the highest effort, reviewed by a second model.
defaultGate: review
model: quality
effort: max
stages:
  - uses: task/think
  - uses: task/analyze
  - uses: task/code
  - uses: task/test
  - uses: task/debug

  - id: review
    title: Second review
    titleAr: مراجعة ثانية
    agent: reviewer
    secondOpinion: code
    artifact: review.md
    prompt: >-
      Another model wrote this change and passed it. Review it afresh against the task and the acceptance criteria in
      plan.md, and look hardest at what verification.md says was not checked.
    onFail: debug
    maxLoops: 2
    gate: auto

  - uses: task/ship
