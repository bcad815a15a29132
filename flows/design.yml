name: design
title: Decide a design
titleAr: قرار تصميمي
description: Weighs the options against the code, and writes a decision record. Changes nothing.
defaultGate: review
stages:
  - id: research
    title: Research
    titleAr: البحث
    agent: researcher
    pre: [context]
    artifact: research.md
    prompt: >-
      Gather what this decision rests on: how the project works now, its constraints, and the two to four real options,
      doing nothing among them. Where a quick experiment would settle a claim, run it. Recommend nothing yet.
    gate: auto

  - id: decide
    title: Decision record
    titleAr: سجل القرار
    agent: thinker
    artifact: decision.md
    prompt: >-
      Write a decision record from research.md, in place of your usual proposal. Follow the project's own records if it
      has any. Otherwise give a title that states the decision, then Context, Options, Decision, Consequences, and what
      would make it worth deciding again.
    done:
      - It weighs at least two options by the same criteria, chooses one, and says what that choice gives up.
    gate: default
    gateQuestion: Is this the right decision?
    gateQuestionAr: هل هذا هو القرار الصحيح؟
