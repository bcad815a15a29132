- en: '{format} needs the export converters. Install them: {command}'
  ar: 'تحتاج صيغة {format} إلى محوِّلات التصدير. ثبِّتها بالأمر: {command}'
- en: An export is at most {limit} MB of text. Export it in parts.
  ar: الحد الأقصى للتصدير {limit} ميغابايت من النص. صدِّره على أجزاء.
- en: Too many exports are being made. Try again in a minute.
  ar: يجري إعداد ملفات كثيرة الآن. حاول مجددًا بعد دقيقة.
- en: This is too long or too intricate to make into {format} within the limits on time and memory. Export it in parts, or as Markdown.
  ar: هذا أطول أو أعقد من أن يُحوَّل إلى {format} ضمن حدود الوقت والذاكرة. صدِّره على أجزاء أو بصيغة Markdown.
- en: 'The converter to {format} failed: {cause}'
  ar: 'فشل التحويل إلى {format}: {cause}'
- en: Heading
  ar: عنوان
- en: Code
  ar: شيفرة
- en: Quote
  ar: اقتباس
- en: List item
  ar: بند في قائمة
- en: Paragraph
  ar: فقرة
- en: Section
  ar: القسم
- en: Kind
  ar: النوع
- en: Text
  ar: النص
- en: Summary
  ar: الملخص
- en: Task
  ar: المهمة
- en: Stages
  ar: المراحل
- en: Artifacts
  ar: المخرجات
- en: Jobs
  ar: الأعمال
- en: Audit trail
  ar: سجل التدقيق
- en: Run
  ar: التشغيل
- en: Repository
  ar: المستودع
- en: Flow
  ar: المسار
- en: Started by
  ar: بدأه
- en: Started (UTC)
  ar: وقت البدء (UTC)
- en: Branch
  ar: الفرع
- en: Proof
  ar: الإثبات
- en: Tokens
  ar: الرموز
- en: Cost
  ar: الكلفة
- en: Confidential
  ar: سري
- en: Its findings are not public yet.
  ar: لم تُعلَن نتائجه بعد.
- en: Item
  ar: البند
- en: Value
  ar: القيمة
- en: Attempts
  ar: المحاولات
- en: Duration
  ar: المدة
- en: Agent
  ar: الوكيل
- en: Tests
  ar: الاختبارات
- en: Job
  ar: العمل
- en: Work
  ar: نوعه
- en: Started
  ar: بدء
- en: Approved
  ar: موافقة
- en: Asked for changes
  ar: طلب تعديلات
- en: Skipped
  ar: تخطٍّ
- en: Resumed
  ar: استئناف
- en: Retried
  ar: إعادة محاولة
- en: Cancelled
  ar: إلغاء
- en: Refused
  ar: رفض
- en: Left a note
  ar: ترك ملاحظة
- en: Moved to the front
  ar: نقل إلى أول الطابور
- en: Claimed
  ar: استلام
- en: Submitted
  ar: تسليم
- en: Released
  ar: تخلٍّ
- en: Ended
  ar: انتهاء
- en: Time (UTC)
  ar: الوقت (UTC)
- en: Person
  ar: الشخص
- en: Action
  ar: الإجراء
- en: Detail
  ar: التفاصيل
- en: Tree
  ar: الشجرة
- en: By day
  ar: حسب اليوم
- en: Day
  ar: اليوم
- en: By repository
  ar: حسب المستودع
- en: By flow
  ar: حسب المسار
- en: By model
  ar: حسب النموذج
- en: By executor
  ar: حسب المنفِّذ
- en: Spending in {month}
  ar: تقرير الإنفاق الشهري، {month}
- en: Costs are in US dollars, and days are UTC's. Input tokens include the cached ones.
  ar: الكلفة بالدولار الأمريكي، والأيام بالتوقيت العالمي. تشمل رموز الإدخال الرموز المخزَّنة مؤقتًا.
- en: Some jobs' prices are unknown, so a cost marked ≥ leaves them out.
  ar: أسعار بعض الأعمال غير معروفة، فلا تشملها الكلفة المسبوقة بعلامة «على الأقل».
- en: Nothing ran in this month.
  ar: لم يُشغَّل شيء في هذا الشهر.
- en: Month
  ar: الشهر
- en: Totals
  ar: الإجمالي
- en: Breakdown
  ar: التصنيف
- en: Name
  ar: الاسم
- en: Jobs with no price
  ar: أعمال بلا سعر
- en: Calls
  ar: الطلبات
- en: Input tokens
  ar: رموز الإدخال
- en: Cached tokens
  ar: الرموز المخزَّنة
- en: Output tokens
  ar: رموز الإخراج
- en: Agents' time
  ar: وقت الوكلاء
- en: Tests' time
  ar: وقت الاختبارات
- en: Waiting for people
  ar: انتظار الأشخاص
- en: Runs
  ar: عمليات التشغيل
- en: Merged
  ar: دُمج
