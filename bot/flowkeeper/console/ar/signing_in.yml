- en: Sign in, or send a personal token.
  ar: سجّل الدخول، أو أرسل رمزًا شخصيًا.
- en: Your access can't be checked just now, so nothing is shown. {cause}
  ar: يتعذّر التحقق من صلاحياتك الآن، لذا لا يُعرض شيء. {cause}
- en: This token is unknown, expired or revoked. Make one at {url}
  ar: هذا الرمز غير معروف أو منتهي الصلاحية أو مُبطَل. أنشئ رمزًا في {url}
- en: Sign in
  ar: تسجيل الدخول
- en: Sign in to Flowkeeper
  ar: سجّل الدخول إلى Flowkeeper
- en: Watch runs as they happen, see what they cost, and edit your flows.
  ar: تابع عمليات التشغيل لحظة بلحظة، واطّلع على تكلفتها، وحرّر مساراتك.
- en: Sign in with GitHub
  ar: تسجيل الدخول عبر GitHub
- en: You will go on at the console's public address, {url}
  ar: ستتابع على العنوان العام للوحة التحكم، {url}
- en: You see only the repositories where you have write access.
  ar: لا ترى إلا المستودعات التي تملك صلاحية الكتابة فيها.
- en: You cancelled on GitHub, so you are not signed in.
  ar: ألغيت الطلب على GitHub، فلم يُسجَّل دخولك.
- en: That sign-in has expired, or began in another browser. Allow cookies for this site, and try again.
  ar: انتهت مهلة تسجيل الدخول، أو أنه بدأ في متصفح آخر. اسمح بملفات تعريف الارتباط لهذا الموقع، ثم أعد المحاولة.
- en: Verify your primary email address on GitHub, then try again.
  ar: أكّد عنوان بريدك الإلكتروني الأساسي على GitHub، ثم أعد المحاولة.
- en: GitHub is not answering. Try again in a minute.
  ar: لا يستجيب GitHub. أعد المحاولة بعد دقيقة.
- en: GitHub did not accept the App's client id and secret. Whoever runs Flowkeeper must correct them.
  ar: لم يقبل GitHub معرّف عميل التطبيق وسرّه. على مشغّل Flowkeeper تصحيحهما.
- en: "Whoever runs Flowkeeper must add this callback URL in the App's settings on GitHub: {url}"
  ar: 'على مشغّل Flowkeeper إضافة عنوان الرجوع هذا في إعدادات التطبيق على GitHub: {url}'
- en: GitHub did not sign you in. Try again, or ask whoever runs Flowkeeper to look in its log.
  ar: لم يسجّل GitHub دخولك. أعد المحاولة، أو اطلب من مشغّل Flowkeeper مراجعة سجلّه.
- en: Signing in is not set up yet
  ar: لم يُعَدّ تسجيل الدخول بعد
- en: Whoever runs Flowkeeper can turn it on in three steps. Runs on GitHub work without it.
  ar: يستطيع مشغّل Flowkeeper تفعيله في ثلاث خطوات. وتعمل عمليات التشغيل على GitHub من دونه.
- en: "In the App's settings on GitHub, add this callback URL:"
  ar: 'في إعدادات التطبيق على GitHub، أضف عنوان الرجوع هذا:'
- en: On the same page, generate a client secret.
  ar: في الصفحة نفسها، أنشئ سرًّا للعميل.
- en: 'Set these two, and restart:'
  ar: 'اضبط هذين المتغيّرين، ثم أعد تشغيل الخدمة:'
- en: A token lets a script, or the agent in your editor, use the API as you. It sees what you see, and can't pass a gate.
  ar: يتيح الرمز لبرنامج نصي، أو للوكيل في محرّرك، استخدام الواجهة البرمجية باسمك. يرى ما تراه، ولا يستطيع اجتياز بوابة.
- en: Copy your new token now. It will not be shown again.
  ar: انسخ رمزك الجديد الآن، فلن يُعرض مرة أخرى.
- en: Copy the token
  ar: انسخ الرمز
- en: Token copied
  ar: نُسخ الرمز
- en: 'To try it, put it in {variable} and run:'
  ar: 'لتجربته، ضعه في {variable} ثم نفّذ:'
- en: New token
  ar: رمز جديد
- en: Token name
  ar: اسم الرمز
- en: My editor
  ar: محرّري
- en: Expires in
  ar: مدة الصلاحية
- en: One week
  ar: أسبوع واحد
- en: '{number} days'
  ar: '{number} يومًا'
- en: Create token
  ar: أنشئ الرمز
- en: Your tokens
  ar: رموزك
- en: Last used {when}
  ar: 'آخر استخدام: {when}'
- en: Never used
  ar: لم يُستخدم بعد
- en: Expires {when}
  ar: 'ينتهي: {when}'
- en: Revoke
  ar: أبطِل
- en: Revoke this token? Whatever uses it stops working at once.
  ar: هل تريد إبطال هذا الرمز؟ سيتوقف فورًا كل ما يستخدمه.
- en: You have no tokens
  ar: ليست لديك رموز
- en: Make one for each place that needs it, so that each can be revoked alone.
  ar: أنشئ رمزًا لكل موضع يحتاج إليه، ليمكن إبطال كل رمز وحده.
- en: You have no such token. It may have expired or been revoked.
  ar: ليس لديك هذا الرمز. ربما انتهت صلاحيته أو أُبطل.
- en: Give the token a name of up to {limit} characters.
  ar: أعطِ الرمز اسمًا لا يزيد على {limit} حرفًا.
- en: Choose an expiry from the list.
  ar: اختر مدة صلاحية من القائمة.
- en: You already have a token with this name.
  ar: لديك رمز بهذا الاسم بالفعل.
- en: You can have {limit} tokens. Revoke one first.
  ar: الحد الأقصى {limit} رمز. أبطِل أحدها أولًا.
