name: cheap
extends: task
title: Do a task cheaply
titleAr: تنفيذ مهمة بأقل كلفة
description: A task with every stage on the fast tier.
model: fast
