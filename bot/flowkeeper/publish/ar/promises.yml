- en: "Pinned before the change, then unedited and passing after it: {tests}"
  ar: "اختبارات ثُبّتت قبل التغيير، ثم نجحت بعده دون تعديل: {tests}"
- en: "Not shown to be able to fail: the test command gives exit codes only"
  ar: لم يثبت أن الاختبارات قادرة على الفشل، فأمر الاختبار لا يعطي إلا رموز الخروج
- en: "Each new test passes, and fails once the code is broken: {tests}"
  ar: "كل اختبار جديد ينجح، ويفشل متى أُفسدت الشيفرة: {tests}"
- en: "Broken for that: {places}"
  ar: "ما أُفسد عمدًا لهذا الغرض: {places}"
- en: The script in {artifact} was run on a clean checkout, and printed the same output
  ar: نُفّذ السكربت الوارد في {artifact} في نسخة عمل نظيفة، فطبع المخرجات نفسها
- en: "Findings: {proposed} proposed, {kept} after the audit"
  ar: "الملاحظات: اقتُرح منها {proposed}، وبقي بعد التدقيق {kept}"
- en: "Not in this change: its part in protected paths, which is offered as a patch"
  ar: "خارج هذا التغيير: جزؤه الواقع في المسارات المحمية، وهو معروض في رقعة مستقلة"
- en: "Subtasks: {count}, each held to its own files, then merged"
  ar: "المهام الفرعية: {count}، قُصرت كل منها على ملفاتها ثم دُمجت"
- en: "Benchmark {command}: **{ratio} times as fast** ({lowest} to {highest} over {count} pairs run in turn; medians {before} s before and {after} s after)"
  ar:
    few: "اختبار الأداء {command}: **السرعة {ratio} ضعف ما كانت** (من {lowest} إلى {highest} في {count} أزواج من القياسات المتناوبة؛ الوسيط {before} ث قبل التغيير و{after} ث بعده)"
    other: "اختبار الأداء {command}: **السرعة {ratio} ضعف ما كانت** (من {lowest} إلى {highest} في أزواج من القياسات المتناوبة عددها {count}؛ الوسيط {before} ث قبل التغيير و{after} ث بعده)"
- en: Lint
  ar: فحص الأسلوب
- en: Audit
  ar: التدقيق
- en: Scan
  ar: المسح الأمني
- en: before, {before}; after, {after}
  ar: قبل التغيير {before}؛ وبعده {after}
- en: not available, since no tool is known for this project
  ar: غير متاح، إذ لا تُعرف له أداة في هذا المشروع
- en: "No longer reported: {advisories}"
  ar: "تنبيهات لم تعد تظهر: {advisories}"
- en: not available
  ar: غير متاح
- en: reports {advisories}
  ar: يبلّغ عن {advisories}
- en: exits with {code}
  ar: ينتهي برمز الخروج {code}
- en: clean
  ar: سليم
- en: "Second opinion by another model: {second}, after {first}"
  ar: "رأي ثانٍ من نموذج آخر: {second} بعد {first}"
- en: "Second opinion by the same model, in a fresh conversation: the operator lists no other"
  ar: رأي ثانٍ من النموذج نفسه في محادثة جديدة، إذ لم يُدرج مسؤول الخادم غيره
- en: "Score, by a model: **{total} of 200, {band}**"
  ar: "الدرجة بتقدير نموذج: **{total} من 200، {band}**"
- en: ready to ship
  ar: جاهز للتسليم
- en: worth improving
  ar: يستحق التحسين
- en: needs rework
  ar: يحتاج إلى إعادة العمل
- en: architecture
  ar: البنية
- en: code
  ar: الشيفرة
- en: tests
  ar: الاختبارات
- en: errors
  ar: معالجة الأخطاء
- en: security
  ar: الأمان
- en: docs
  ar: التوثيق
- en: observability
  ar: قابلية الرصد
- en: Blocking
  ar: مانعة
- en: Important
  ar: مهمة
- en: Optional
  ar: اختيارية
- en: (not a line of what was reviewed)
  ar: (ليس من الأسطر التي روجعت)
