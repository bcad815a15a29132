name: ask
title: Answer a question
titleAr: الإجابة عن سؤال
description: Answers a question about the code, a change or a run, with links to the lines. It changes nothing.
stages:
  - id: answer
    title: Answer
    titleAr: الإجابة
    agent: answerer
    artifact: answer.md
    prompt: >-
      Answer the maintainer's question. It is the request at the end of the task below, or the report if there is no
      request. What comes before it is the conversation so far.
    post: [answer]
