name: plan-review
title: Review a plan
titleAr: مراجعة خطة
description: Holds a plan against the code, has another model audit the findings, and posts one review.
reads: plan
stages:
  - uses: review/review
    pre: [context]
    prompt: >-
      Review a plan, not code: the one given below or, if there is none, the one in this pull request's diff. Take it
      step by step. Check that the files and functions it names exist and do what it says, that it meets the whole
      task, that each step can be done in the order given and tested, and that it doesn't rebuild what the project has.
      A finding blocks when following the plan would give a wrong or unfinished result.

  - uses: review/audit
