- en: Export
  ar: تصدير
- en: Plain text
  ar: نص عادي
- en: To print or to send
  ar: للطباعة أو الإرسال
- en: To edit and comment on
  ar: للتحرير والتعليق
- en: A sheet for each table
  ar: ورقة لكل جدول
- en: The tables, for any spreadsheet
  ar: الجداول، لأي برنامج جداول
- en: One page that works offline
  ar: صفحة واحدة تعمل دون اتصال
- en: To paste anywhere
  ar: للصق في أي مكان
- en: For a wiki or a repository
  ar: لويكي أو مستودع
- en: For programs
  ar: للبرامج
- en: 'Some formats need converters that this server lacks. Its operator can install them:'
  ar: 'تحتاج بعض الصيغ إلى محوِّلات غير مثبَّتة على هذا الخادم. يستطيع مشغِّله تثبيتها:'
- en: Back to this run
  ar: العودة إلى هذا التشغيل
- en: Back to spending
  ar: العودة إلى الإنفاق
- en: This run is confidential, and a file holds all its findings. Share it with care.
  ar: هذا التشغيل سري، والملف يحوي كل نتائجه. شاركه بحذر.
- en: One artifact
  ar: مُخرَج واحد
- en: The whole run
  ar: التشغيل كاملًا
- en: Its task, proof, stages, artifacts, cost and audit trail, with secrets removed.
  ar: مهمته وإثباته ومراحله ومخرجاته وكلفته وسجل تدقيقه، بعد حذف الأسرار.
- en: The monthly report
  ar: التقرير الشهري
- en: Cost, tokens, time and outcomes by day, repository, flow, model and executor.
  ar: الكلفة والرموز والوقت والنتائج حسب اليوم والمستودع والمسار والنموذج والمنفِّذ.
- en: 'Give to= one of these formats: {formats}.'
  ar: 'أعطِ المعامل to إحدى هذه الصيغ: {formats}.'
- en: This run has no such artifact to export.
  ar: ليس لهذا التشغيل مُخرَج بهذا الاسم لتصديره.
