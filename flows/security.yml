name: security
title: Review security
titleAr: مراجعة أمنية
description: Makes a threat model, runs the installed scanners and verifies the findings. They are never posted in public.
defaultTask: Review the security of the whole project.
disclosure: private
stages:
  - id: threats
    title: Threat model
    titleAr: نموذج التهديدات
    agent: security
    pre: [context]
    artifact: threats.md
    prompt: >-
      Make the threat model: what is worth protecting, who can reach it, each place where their input enters, and the
      boundaries that it crosses. Rank the paths that deserve a close look.
    gate: auto

  - id: hunt
    title: Scan and read
    titleAr: المسح والقراءة
    agent: security
    pre: [scan, audit]
    artifact: candidates.md
    prompt: >-
      Follow each path in threats.md through the code, and take what the scanners say as leads. Report the
      vulnerabilities that you can trace from input to harm.
    gate: auto

  - id: verify
    title: Verify
    titleAr: التحقق
    agent: auditor
    secondOpinion: hunt
    artifact: findings.md
    prompt: >-
      Audit the findings in candidates.md, showing each with a harmless input where you can. Your answer is the report:
      the conclusion, the threat model in a few lines, the findings that hold, and what was not looked at, including any
      scanner that was not available.
    post: [findings]
    continueOnFail: true
    gate: auto
