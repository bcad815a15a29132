- en: The report is in [a private draft advisory]({url}), for the repository's administrators and the writer who started the run.
  ar: التقرير في [مسودة تنبيه أمني خاصة]({url})، يطّلع عليها مديرو المستودع ومن بدأ التشغيل.
- en: The report stays with the operator, who can read it with {command}.
  ar: يبقى التقرير لدى مسؤول الخادم، ويمكنه قراءته بالأمر {command}.
- en: "**Ended early.** `/flow resume` takes it up again."
  ar: "**انتهى التشغيل قبل اكتماله.** يمكن استئنافه بالأمر `/flow resume`."
- en: "**Ended.**"
  ar: "**انتهى التشغيل.**"
- en: "**Waiting for a writer to confirm.** Read the diff in the report. Then `/flow approve` makes this work public: it is pushed, and its reports are posted. `/flow revise` sends it back, and `/flow cancel` keeps it private."
  ar: "**بانتظار تأكيد ممن له صلاحية الكتابة.** اقرأ الفروق في التقرير أولًا. الأمر `/flow approve` يجعل هذا العمل علنيًا، فيُدفع وتُنشر تقاريره. والأمر `/flow revise` يعيده للتعديل، والأمر `/flow cancel` يبقيه سريًا."
- en: "**Waiting for answers.** `/flow note` gives them, in public, and `/flow approve` goes on without."
  ar: "**بانتظار الإجابات.** قدّمها علنًا بالأمر `/flow note`، أو تابع دونها بالأمر `/flow approve`."
- en: "**Waiting for a writer's decision:** `/flow approve`, `/flow revise` or `/flow cancel`."
  ar: "**بانتظار قرار ممن له صلاحية الكتابة:** `/flow approve` أو `/flow revise` أو `/flow cancel`."
- en: "**Paused,** and going on by itself."
  ar: "**توقف التشغيل مؤقتًا،** وسيُستأنف تلقائيًا."
- en: "**Stopped.** A writer can `/flow resume` or `/flow cancel`."
  ar: "**توقف التشغيل.** لمن له صلاحية الكتابة أن يستأنفه بالأمر `/flow resume` أو يلغيه بالأمر `/flow cancel`."
- en: "**Working.**"
  ar: "**العمل جارٍ.**"
- en: "*Cut to fit.* The operator can read all of it with {command}."
  ar: "*اختُصر النص لضيق المساحة.* يستطيع مسؤول الخادم قراءته كاملًا بالأمر {command}."
- en: This repository is public, so nothing that this run finds is posted here.
  ar: هذا المستودع عام، لذا لا يُنشر هنا شيء من نتائج هذا التشغيل.
- en: Nothing that this run finds is posted here.
  ar: لا يُنشر هنا شيء من نتائج هذا التشغيل.
