- en: Skip to the content
  ar: انتقل إلى المحتوى
- en: Sections
  ar: الأقسام
- en: Runs
  ar: عمليات التشغيل
- en: Schedules
  ar: الجداول الزمنية
- en: Spending
  ar: الإنفاق
- en: Flows
  ar: المسارات
- en: Appearance
  ar: المظهر
- en: Theme
  ar: السمة
- en: System
  ar: النظام
- en: Light
  ar: فاتحة
- en: Dark
  ar: داكنة
- en: Language
  ar: اللغة
- en: Personal tokens
  ar: الرموز الشخصية
- en: Sign out
  ar: تسجيل الخروج
- en: The connection was lost. This page may be out of date.
  ar: انقطع الاتصال. قد لا تكون هذه الصفحة محدَّثة.
- en: Running
  ar: قيد التشغيل
- en: Queued
  ar: في الطابور
- en: Waiting
  ar: بانتظار رد
- en: Failed
  ar: فشل
- en: Cancelled
  ar: أُلغي
- en: Done
  ar: اكتمل
- en: Repository
  ar: المستودع
- en: All repositories
  ar: كل المستودعات
- en: Not found
  ar: غير موجود
- en: That did not work
  ar: لم ينجح ذلك
- en: Go to the runs
  ar: انتقل إلى عمليات التشغيل
- en: There is no such run in a repository that you can write to.
  ar: لا يوجد هذا التشغيل في مستودع تملك صلاحية الكتابة فيه.
- en: There is no such repository among those that you can write to.
  ar: لا يوجد هذا المستودع بين ما تملك صلاحية الكتابة فيه.
- en: '{field} is not right: {cause}.'
  ar: 'قيمة {field} غير صحيحة: {cause}.'
- en: There is nothing at this address.
  ar: لا يوجد شيء في هذا العنوان.
- en: 'GitHub did not do what was asked: {cause}'
  ar: 'لم ينفّذ GitHub المطلوب: {cause}'
- en: This was sent from another site. Use the console's own page.
  ar: أُرسل هذا من موقع آخر. استخدم صفحة لوحة التحكم نفسها.
- en: Send the request with its Content-Length.
  ar: أرسل الطلب مع الترويسة Content-Length.
- en: A request is at most {limit} bytes.
  ar: الحد الأقصى للطلب {limit} بايت.
- en: at least {amount}
  ar: '{amount} على الأقل'
- en: unknown
  ar: غير معروفة
- en: '{number}M'
  ar: '{number} مليون'
- en: '{number}k'
  ar: '{number} ألف'
- en: '{days} d {hours} h'
  ar: '{days} ي {hours} س'
- en: '{hours} h {minutes} min'
  ar: '{hours} س {minutes} د'
- en: '{minutes} min {seconds} s'
  ar: '{minutes} د {seconds} ث'
- en: '{seconds} s'
  ar: '{seconds} ث'
- en: Flow
  ar: المسار
- en: Proven
  ar: مُثبَت
- en: Title
  ar: العنوان
- en: Model
  ar: النموذج
- en: A person
  ar: شخص
- en: Tests and checks
  ar: الاختبارات والفحوص
