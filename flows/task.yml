name: task
title: Do a task
titleAr: تنفيذ مهمة
description: Plans a change, writes it, and tests and debugs it until the checks pass.
defaultGate: review
stages:
  - id: think
    title: Think
    titleAr: التفكير
    agent: thinker
    pre: [context]
    artifact: plan.md
    restate: true
    prompt: >-
      Work out what is being asked and how best to do it in this project. Give acceptance criteria that can be
      checked, and the plan that meets them.
    gate: default
    gateQuestion: Is this what you want, and is the plan right?
    gateQuestionAr: هل هذا ما تريده، وهل الخطة صحيحة؟

  - id: analyze
    title: Analyze
    titleAr: التحليل
    agent: analyst
    artifact: analysis.md
    prompt: >-
      Map plan.md onto the code: the files and functions to change, their callers, the conventions to follow and
      the tests to add or update.
    gate: auto

  - id: code
    title: Code
    titleAr: كتابة الشيفرة
    agent: coder
    artifact: changes.md
    prompt: Make the change that plan.md and analysis.md describe, with tests for it.
    gate: auto

  - id: test
    title: Test
    titleAr: الاختبار
    agent: tester
    pre: [checks]
    artifact: verification.md
    prompt: Check the change against each acceptance criterion in plan.md, by running it where you can.
    onFail: debug
    maxLoops: 3
    gate: auto

  - id: debug
    title: Debug
    titleAr: تتبّع الخلل
    agent: debugger
    artifact: debugging.md
    prompt: Find why the change failed its tests or its review, and fix the cause.
    runOnlyWhenJumpedTo: true
    next: test
    gate: auto

  - id: ship
    title: Ship
    titleAr: التسليم
    agent: shipper
    artifact: pull-request.md
    prompt: Write the title and description for this change.
    gate: default
    gateQuestion: Is this change ready to merge?
    gateQuestionAr: هل هذا التغيير جاهز للدمج؟
