name: fast
title: Make a small change
titleAr: تغيير صغير سريع
description: Writes a change, verifies it and hands it over, with no plan and no early gate.
defaultGate: review
stages:
  - uses: task/code
    pre: [context]
    prompt: Make the change that the task asks for, with tests for it. Say what you assumed where the task is silent.

  - uses: task/test
    id: verify
    title: Verify
    titleAr: التحقق
    prompt: Check that the change does what the task asks, by running it where you can.
    onFail: code

  - uses: task/ship
