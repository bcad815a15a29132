name: data
title: Work on data
titleAr: معالجة البيانات
description: Answers with one script, which is run again on a clean checkout and must print the same. Changes nothing.
stages:
  - id: script
    title: Script
    titleAr: السكربت
    agent: researcher
    pre: [context]
    artifact: script.md
    prompt: >-
      Do what the task asks of the data with one script that anyone can run again. Look at the data first: its size,
      types, units, gaps and duplicates. The script leaves its inputs as they are, counts every row that it drops, and
      uses only what is installed. Start your answer with the result, then the choices that it depends on.
    post: [rerun]
    gate: auto
