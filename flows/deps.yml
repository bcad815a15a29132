name: deps
title: Upgrade dependencies
titleAr: ترقية الاعتماديات
description: Audits the dependencies, upgrades them in one batch, and audits them again.
defaultTask: Upgrade the dependencies that most need it.
defaultGate: review
stages:
  - id: audit
    title: Audit
    titleAr: التدقيق
    agent: researcher
    network: setup
    pre: [audit]
    artifact: upgrades.md
    prompt: >-
      Choose one batch of upgrades: those that the task names, else those that close advisories, then minor releases.
      Leave out a major release that nobody asked for. Give a table of each package, its version now and after, the
      reason, and what its release notes or its code say could break the way this project uses it.
    gate: default
    gateQuestion: Are these the right upgrades?
    gateQuestionAr: هل هذه هي الترقيات الصحيحة؟

  - id: upgrade
    title: Upgrade
    titleAr: الترقية
    agent: coder
    network: setup
    artifact: changes.md
    prompt: >-
      Make the upgrades in upgrades.md with the project's own package manager, so that manifests and lock files agree.
      Never edit a lock file by hand. Adapt the code where an interface changed. If one upgrade can't be made to work,
      leave it out and say why.
    gate: auto

  - id: reaudit
    title: Audit again
    titleAr: إعادة التدقيق
    pre: [audit]
    onFail: upgrade
    maxLoops: 2
    gate: auto

  - uses: bugfix/verify
    pre: [checks]
    prompt: >-
      Check that the versions are those of upgrades.md, that no package or source came in unexplained, and that no
      advisory was silenced instead of closed. Run the code that uses each upgraded package.
    onFail: upgrade

  - uses: task/ship
