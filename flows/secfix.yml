name: secfix
title: Fix a vulnerability
titleAr: إصلاح ثغرة أمنية
description: Shows a vulnerability with a failing test, fixes it and scans again. In public, it waits for a writer to confirm.
defaultGate: review
disclosure: confirm
stages:
  - id: assess
    title: Assess
    titleAr: التقييم الأمني
    agent: security
    pre: [context, scan, audit]
    artifact: analysis.md
    prompt: >-
      Confirm the reported vulnerability. Trace it from the attacker's input to the harm, and look for the same flaw on
      other paths. Plan a harmless test that shows it, and the fix that removes the whole kind rather than one payload.
    gate: auto

  - uses: bugfix/reproduce
  - uses: bugfix/fix

  - id: rescan
    title: Scan again
    titleAr: إعادة المسح
    pre: [scan, audit]
    onFail: fix
    maxLoops: 2
    gate: auto

  - uses: bugfix/verify
    prompt: >-
      Try to get round the fix: other encodings, other entry points, and the order of checks. Then make sure that honest
      input still works.

  - uses: bugfix/ship
    prompt: >-
      Write the title and description for this fix. Say what is now refused or changed, and who should upgrade. Give no
      working attack.
