- en: January
  ar: يناير
- en: February
  ar: فبراير
- en: March
  ar: مارس
- en: April
  ar: أبريل
- en: May
  ar: مايو
- en: June
  ar: يونيو
- en: July
  ar: يوليو
- en: August
  ar: أغسطس
- en: September
  ar: سبتمبر
- en: October
  ar: أكتوبر
- en: November
  ar: نوفمبر
- en: December
  ar: ديسمبر
- en: Give the month as YYYY-MM, such as {month}.
  ar: اكتب الشهر بالصيغة YYYY-MM، مثل {month}.
- en: Months
  ar: الأشهر
- en: Previous month
  ar: الشهر السابق
- en: Next month
  ar: الشهر التالي
- en: Show
  ar: عرض
- en: Today's budget for {account} is spent. Its agents go on after midnight UTC, and their work is kept.
  ar: نفدت ميزانية اليوم للحساب {account}. يتابع وكلاؤه بعد منتصف الليل بالتوقيت العالمي، وعملهم محفوظ.
- en: "Some prices are unknown, so the dollars leave that work out. Jobs affected: {jobs}."
  ar: "بعض الأسعار غير معروفة، فلا تشمل المبالغ ذلك العمل. عدد المهام المعنية: {jobs}."
- en: Spent so far
  ar: المُنفَق حتى الآن
- en: Spent
  ar: المُنفَق
- en: "Calls to models: {calls}"
  ar: "استدعاءات النماذج: {calls}"
- en: Tokens
  ar: الرموز
- en: "{input} input, of which {cached} cached, and {output} output"
  ar: "{input} للإدخال، منها {cached} مخزَّنة، و{output} للإخراج"
- en: By the end of the month
  ar: بنهاية الشهر
- en: Estimate
  ar: تقدير
- en: Unknown prices are left out.
  ar: لا يشمل الأسعار غير المعروفة.
- en: No price is known to work from.
  ar: لا يوجد سعر معروف يُبنى عليه التقدير.
- en: If each day left costs {amount}, as yesterday did.
  ar: إن كلّف كل يوم متبقٍّ {amount}، كما كلّف أمس.
- en: If each day left costs {amount}, as today has so far.
  ar: إن كلّف كل يوم متبقٍّ {amount}، كما كلّف اليوم حتى الآن.
- en: Nothing was spent in {month}
  ar: لم يُنفَق شيء في {month}
- en: Tokens, dollars and time show here as soon as a run starts in a repository that you can write to.
  ar: تظهر هنا الرموز والمبالغ والوقت فور بدء تشغيل في مستودع تملك صلاحية الكتابة فيه.
- en: By repository
  ar: حسب المستودع
- en: By flow
  ar: حسب المسار
- en: By model
  ar: حسب النموذج
- en: By executor
  ar: حسب المنفِّذ
- en: By day
  ar: حسب اليوم
- en: Executor
  ar: المنفِّذ
- en: Day
  ar: اليوم
- en: Days are in UTC. Input tokens include the cached ones. Dollars are worked out from list prices, so your provider's invoice may differ.
  ar: الأيام بالتوقيت العالمي. تشمل رموز الإدخال الرموز المخزَّنة. تُحسب المبالغ من الأسعار المعلنة، فقد تختلف فاتورة مزوّدك.
- en: Cost
  ar: الكلفة
- en: Input
  ar: الإدخال
- en: Cached
  ar: المخزَّنة
- en: Output
  ar: الإخراج
- en: Agents' time
  ar: وقت الوكلاء
- en: Tests' time
  ar: وقت الاختبارات
- en: Time waiting
  ar: وقت الانتظار
- en: Runs started
  ar: عمليات بدأت
- en: Merged
  ar: دُمج
- en: Today's budget
  ar: ميزانية اليوم
- en: "{account}: used up"
  ar: "{account}: نفدت"
- en: "{spent} of {budget}"
  ar: "{spent} من {budget}"
- en: All of an account's repositories share its budget. These amounts count only those on this page.
  ar: تتشارك مستودعات الحساب كلها ميزانيته. لا تشمل هذه المبالغ إلا مستودعات هذه الصفحة.
- en: Where the time went
  ar: أين ذهب الوقت
- en: Agents at work
  ar: عمل الوكلاء
- en: Waiting for people
  ar: انتظار الأشخاص
- en: Added up over all runs. A wait is counted when its run next moves.
  ar: مجموع كل عمليات التشغيل. يُحتسب الانتظار عند الحدث التالي في تشغيله.
- en: What came of the runs
  ar: نتائج عمليات التشغيل
- en: Runs that started in this month. Only some flows have a proof.
  ar: عمليات التشغيل التي بدأت في هذا الشهر. ليس لكل المسارات إثبات.
- en: Dollars each day
  ar: الدولارات في كل يوم
- en: Tokens each day
  ar: الرموز في كل يوم
- en: What the chart shows
  ar: ما يعرضه المخطط
- en: Dollars
  ar: الدولارات
- en: Cached input
  ar: إدخال مخزَّن
- en: Other input
  ar: إدخال غير مخزَّن
- en: Some prices unknown
  ar: بعض الأسعار غير معروفة
- en: Daily budget, now {amount}
  ar: الميزانية اليومية، وهي الآن {amount}
- en: If each day left costs {amount}, the average of the last {count} days.
  ar:
    two: إن كلّف كل يوم متبقٍّ {amount}، وهو متوسط آخر يومين.
    few: إن كلّف كل يوم متبقٍّ {amount}، وهو متوسط آخر {count} أيام.
    other: إن كلّف كل يوم متبقٍّ {amount}، وهو متوسط آخر {count} يومًا.
