- en: "The plan for #{number}."
  ar: "خطة المسألة #{number}."
- en: "Closes #{number}."
  ar: "يغلق المسألة عند دمجه (Closes #{number})."
- en: "Continues #{number}, and keeps its commits."
  ar: "يتابع طلب السحب #{number} ويحتفظ بإيداعاته."
- en: "Flowkeeper is running {flow} for #{number}, where its status comment is. This is not ready to merge: it has not been handed over with a verified change."
  ar: "ينفّذ Flowkeeper المسار {flow} من أجل #{number}، وهناك تجد تعليق الحالة. هذا الطلب غير جاهز للدمج، إذ لم يُسلَّم بعد بتغيير جرى التحقق منه."
- en: Files under `.flow/` are here to be reviewed, and are removed at hand-over.
  ar: الملفات التي في `.flow/` موجودة للمراجعة، وتُحذف عند التسليم.
- en: Receipt
  ar: بيان التحقق
- en: The branch has changed or is being revised, and has not been verified again yet.
  ar: تغيّر الفرع أو يجري تعديله، ولم يُعَد التحقق منه بعد.
- en: "Commits: base {base}, verified tree {tree}, pushed as {head}"
  ar: "الإيداعات: النسخة الأساسية {base}، والشجرة المتحقَّق منها {tree}، ودُفعت في الإيداع {head}"
- en: "Commits: base {base}, verified tree {tree}"
  ar: "الإيداعات: النسخة الأساسية {base}، والشجرة المتحقَّق منها {tree}"
- en: "The repository's CI: {outcome}"
  ar: "فحوص CI في المستودع: {outcome}"
- en: "Approvers:"
  ar: "الموافقون:"
- en: the diff
  ar: الفروق
- en: going on without proof
  ar: المتابعة دون إثبات
- en: making it public
  ar: جعله علنيًا
- en: none so far
  ar: لا أحد حتى الآن
- en: Reviewed
  ar: ما روجع
- en: Looked at
  ar: ما فُحص
- en: "{commit} against {base}"
  ar: "{commit} مقارنةً بالإيداع {base}"
- en: No tests ran
  ar: لم يُنفَّذ أي اختبار
- en: "Programs found: {reason}."
  ar: "ما وجدته البرامج: {reason}."
- en: proven
  ar: ثبت الإصلاح
- en: "not proven: {reason}"
  ar: "لم يثبت الإصلاح: {reason}"
- en: no tests ran
  ar: لم يُنفَّذ أي اختبار
- en: the tests fail, as they do on the base
  ar: تفشل الاختبارات كما تفشل في النسخة الأساسية
- en: checked
  ar: اجتاز الفحص
- en: "Failed twice before the fix, and passed twice after it: {tests}"
  ar: "اختبارات فشلت مرتين قبل الإصلاح، ونجحت مرتين بعده: {tests}"
- en: The test command gives exit codes only. It exited with {code}, and fails on the base too.
  ar: أمر الاختبار لا يعطي إلا رموز الخروج. انتهى بالرمز {code}، وهو يفشل في النسخة الأساسية أيضًا.
- en: The test command gives exit codes only. It exited with {code}.
  ar: أمر الاختبار لا يعطي إلا رموز الخروج. انتهى بالرمز {code}.
- en: "Whole suite: {count} passed, and the change broke none"
  ar:
    zero: "مجموعة الاختبارات كاملة: لم ينجح أي اختبار، ولم يُفسد التغيير شيئًا"
    one: "مجموعة الاختبارات كاملة: نجح اختبار واحد، ولم يُفسد التغيير شيئًا"
    two: "مجموعة الاختبارات كاملة: نجح اختباران، ولم يُفسد التغيير شيئًا"
    few: "مجموعة الاختبارات كاملة: نجحت {count} اختبارات، ولم يُفسد التغيير شيئًا"
    many: "مجموعة الاختبارات كاملة: نجح {count} اختبارًا، ولم يُفسد التغيير شيئًا"
    other: "مجموعة الاختبارات كاملة: نجح {count} اختبار، ولم يُفسد التغيير شيئًا"
- en: "Whole suite: {count} passed"
  ar:
    zero: "مجموعة الاختبارات كاملة: لم ينجح أي اختبار"
    one: "مجموعة الاختبارات كاملة: نجح اختبار واحد"
    two: "مجموعة الاختبارات كاملة: نجح اختباران"
    few: "مجموعة الاختبارات كاملة: نجحت {count} اختبارات"
    many: "مجموعة الاختبارات كاملة: نجح {count} اختبارًا"
    other: "مجموعة الاختبارات كاملة: نجح {count} اختبار"
- en: "Already failing on the base: {tests}"
  ar: "اختبارات تفشل أصلًا في النسخة الأساسية: {tests}"
- en: "Flaky, as a re-run showed: {tests}"
  ar: "اختبارات متقلبة، كما بيّنت إعادة تنفيذها: {tests}"
- en: "Passed on the base, now removed or skipped: {tests}"
  ar: "اختبارات كانت تنجح في النسخة الأساسية، وصارت محذوفة أو متخطّاة: {tests}"
- en: "Checks passed: {checks}"
  ar: "فحوص نجحت: {checks}"
- en: "Checks that fail here and on the base: {checks}"
  ar: "فحوص تفشل هنا وفي النسخة الأساسية: {checks}"
- en: Also, {reason}
  ar: "إضافة إلى ذلك: {reason}"
- en: "{person} chose to go on without proof"
  ar: جرت المتابعة دون إثبات بقرار من {person}
- en: "Not touched by the change, and not tested: {names}"
  ar: "لم يمسّها التغيير ولم تُختبر: {names}"
