name: ai-feature
title: Build a feature on a model
titleAr: بناء ميزة تعتمد على نموذج
description: Writes the evals first, shows that they fail, then builds the feature until they pass.
defaultGate: review
stages:
  - uses: feature/spec
    pre: [context]
    prompt: >-
      Specify this feature, which calls a model. Say what a good answer is in terms that a program can grade, with
      examples, and what happens when the model is slow, wrong, malformed or given hostile text. Name the seam at which
      tests can stand in for the model, and the limits on cost and on the data that is sent.

  - uses: bugfix/reproduce
    id: evals
    title: Evals
    titleAr: التقييمات
    artifact: evals.md
    prompt: >-
      Write the evals for spec.md as tests that the project's runner collects: cases as data, a grader for each
      criterion, and scripted model replies, good and bad. There is no network, so they measure the code around the
      model; let the same cases run against a real one when a key is set. They must fail now by an assertion, so look up
      any name that doesn't exist yet inside the test, and assert that it is there. Do not build the feature.
    newNames: true
    onFail: evals

  - uses: task/code
    id: build
    title: Build
    titleAr: البناء
    prompt: Build the feature in spec.md until the evals pass. Leave the evals and the runner's configuration as they are.

  - uses: bugfix/verify
    prompt: >-
      Check the feature against spec.md. Fail it if it recognises the evals' own cases, trusts the model's output where
      that reaches a command, query or page, or has no limit on time or cost.
    onFail: build

  - uses: task/ship
    prompt: Write the title and description for this feature. Say that its evals ran on scripted replies, not on a real model.
