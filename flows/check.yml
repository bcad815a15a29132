name: check
title: Lint and test
titleAr: الفحص والاختبار
description: Runs the linters, type checkers and tests, and marks the lines at fault. It uses no model.
stages:
  - id: lint
    title: Lint and types
    titleAr: فحص الأسلوب والأنواع
    parallel: all
    pre: [lint]
    continueOnFail: true
    gate: auto

  - id: tests
    title: Tests
    titleAr: الاختبارات
    parallel: all
    pre: [checks]
    continueOnFail: true
    gate: auto
