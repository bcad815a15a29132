name: review
title: Review a change
description: Runs the tests and checks on a change, then reviews it, with findings by file and line. Changes nothing.
stages:
  - id: review
    title: Review
    agent: reviewer
    pre:
      - run: git log --format='%h %s' --max-count=50 "$FLOW_BASE..HEAD" && git diff --stat=160 --stat-count=200 "$FLOW_BASE"
      - checks
    artifact: review.md
    prompt: >-
      Review this change for the maintainer who has to decide whether to merge it. The task below says what it is
      meant to do, and anything that the maintainer wants looked at.
    # Named again, so that a failure informs the reviewer first and then counts whatever the verdict.
    post: [checks]
    publish: comment
    gate: auto
