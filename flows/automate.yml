name: automate
title: Automate
titleAr: الأتمتة
description: Writes CI workflows and scripts, and lints them. Changes to protected paths are offered as a patch.
defaultGate: review
stages:
  - uses: task/think
    prompt: >-
      Work out what should run, when, and with which permissions and secrets. Build on the workflows, scripts and make
      targets that the project has. Prefer logic in a script that people can run themselves to logic in a workflow.

  - uses: task/code
    id: write
    title: Write the automation
    titleAr: كتابة الأتمتة
    prompt: >-
      Write the automation that plan.md describes. Give a workflow the least permissions and a timeout, pin its actions
      as the project does, and pass outside text through `env`, never into a script. A script stops at its first error
      and is safe to run twice. Run whatever can be run here.
    post: [lint]
    onFail: write
    maxLoops: 2

  - uses: task/test
    id: verify
    title: Verify
    titleAr: التحقق
    pre: []
    prompt: >-
      Check the automation against plan.md. Run the scripts, on bad input too. Read each workflow as an attacker who
      opens a pull request would: what can that person make it run, and with which secrets?
    onFail: write

  - uses: task/ship
