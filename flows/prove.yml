name: prove
title: Prove a change
titleAr: إثبات تغيير
description: Checks that a change's tests fail without it and pass with it, and that it breaks none. It uses no model.
stages:
  - id: proof
    title: Proof
    titleAr: الإثبات
    pre: [proof]
    gate: auto
