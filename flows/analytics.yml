name: analytics
title: Answer with numbers
titleAr: إجابة بالأرقام
description: Measures the repository or its data, and has a second role work the numbers out again. Changes nothing.
stages:
  - uses: data/script
    id: measure
    title: Measure
    titleAr: القياس
    artifact: measurement.md
    prompt: >-
      Answer the task's question with numbers from this repository, its history or its data. Define each measure, give
      the size of its sample, and say what it can't show. Every number in your answer is one that your script prints.

  - id: recheck
    title: Checked answer
    titleAr: الإجابة بعد التحقق
    agent: auditor
    secondOpinion: measure
    artifact: answer.md
    prompt: >-
      Work out the numbers in measurement.md again, with a script of your own that goes about it another way. If they
      agree, and they answer the question that was asked, write the answer for the maintainer, with the definitions and
      the limits, and end with `VERDICT: PASS`. Otherwise say where the two differ, and end with `VERDICT: FAIL`.
    post: [rerun]
    onFail: measure
    maxLoops: 2
    gate: auto
