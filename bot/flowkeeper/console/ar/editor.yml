- en: The editor opens only flows/NAME.yml, flows/NAME.json and agents/NAME.md.
  ar: لا يفتح المحرر إلا flows/NAME.yml وflows/NAME.json وagents/NAME.md.
- en: The default branch has no {file}.
  ar: لا يوجد {file} في الفرع الافتراضي.
- en: The file is over {size} KiB. Shorten it.
  ar: يتجاوز الملف {size} كيبيبايت. اختصره.
- en: This repository is empty. Push a first commit to it.
  ar: هذا المستودع فارغ. ادفع إليه إيداعًا أول.
- en: The default branch was rewritten. Copy your text, and open the file again.
  ar: أُعيدت كتابة الفرع الافتراضي. انسخ نصك، ثم افتح الملف من جديد.
- en: Mend the file's text first.
  ar: أصلح نص الملف أولًا.
- en: A list of over 100 items can be changed only in the file's text.
  ar: لا تُعدَّل قائمة تزيد على 100 عنصر إلا في نص الملف.
- en: An id is up to 64 letters, digits, - and _, and no other stage may have it.
  ar: المعرّف حتى 64 من الحروف اللاتينية والأرقام و- و_، ولا يجوز أن تحمله مرحلة أخرى.
- en: An anchor or an alias may share this with other keys. Change it in the file's text.
  ar: قد تتشارك هذه القيمةَ مفاتيحُ أخرى عبر مرساة أو اسم بديل. عدّلها في نص الملف.
- en: A name is up to 64 letters, digits, - and _, and starts with a letter or a digit.
  ar: الاسم حتى 64 من الحروف اللاتينية والأرقام و- و_، ويبدأ بحرف أو رقم.
- en: The name {name} is taken. Choose another.
  ar: الاسم {name} مستخدَم. اختر غيره.
- en: GitHub says that you can no longer write to this repository.
  ar: يفيد GitHub بأنك لم تعد تملك صلاحية الكتابة في هذا المستودع.
- en: If a rule is about branch names, set branchPrefix in .github/flowkeeper.yml to fit it.
  ar: إن كانت القاعدة عن أسماء الفروع، فاضبط branchPrefix في .github/flowkeeper.yml بما يوافقها.
- en: No pull request was opened. {cause}
  ar: لم يُفتح طلب سحب. {cause}
- en: Your sign-in at GitHub is being renewed. Try again in a minute.
  ar: يجري تجديد تسجيل دخولك في GitHub. أعد المحاولة بعد دقيقة.
- en: 'GitHub did not answer. Try again: it won''t open a second pull request.'
  ar: لم يستجب GitHub. أعد المحاولة، فلن يُفتح طلب سحب ثانٍ.
- en: Nothing has changed, so there is nothing to save.
  ar: لم يتغير شيء، فلا يوجد ما يُحفظ.
- en: This file has changed on the default branch since you opened it, and saving would undo that. Open it again in another tab, and make your change there.
  ar: تغيّر هذا الملف في الفرع الافتراضي منذ فتحته، والحفظ سيلغي ذلك التغيير. افتحه من جديد في تبويب آخر، وأجرِ تعديلك هناك.
- en: 'Mend this first: {fault}'
  ar: 'أصلح هذا أولًا: {fault}'
- en: Change this in the file's text.
  ar: عدّل هذا في نص الملف.
- en: May change
  ar: ما يجوز تعديله
- en: No files
  ar: لا ملفات
- en: Only tests
  ar: الاختبارات فقط
- en: Any file
  ar: أي ملف
- en: The form comes back as soon as the text can be read.
  ar: يعود النموذج حالما تمكن قراءة النص.
- en: Title in Arabic
  ar: العنوان بالعربية
- en: Description
  ar: الوصف
- en: Default gate
  ar: البوابة الافتراضية
- en: Not set
  ar: غير محدد
- en: A person reviews
  ar: يراجع شخص
- en: The critic reviews
  ar: يراجع الناقد
- en: No gate
  ar: بلا بوابة
- en: The critic early, a person last
  ar: الناقد أولًا، وشخص في النهاية
- en: A person at every stage
  ar: شخص عند كل مرحلة
- en: Effort
  ar: الجهد
- en: The role's
  ar: حسب الدور
- en: Task when none is given
  ar: المهمة إن لم تُحدَّد مهمة
- en: This stage is borrowed from {source}. Only what you change is written here.
  ar: هذه المرحلة مستعارة من {source}. لا يُكتب هنا إلا ما تغيّره.
- en: Id
  ar: المعرّف
- en: Role
  ar: الدور
- en: No agent
  ar: بلا وكيل
- en: Gate
  ar: البوابة
- en: Inherited
  ar: موروث
- en: Prompt
  ar: التوجيه
- en: This stage again
  ar: هذه المرحلة من جديد
- en: On failure, go to
  ar: عند الفشل، انتقل إلى
- en: Stop the run
  ar: أوقف التشغيل
- en: Most rounds
  ar: أقصى عدد للجولات
- en: 3, by default
  ar: 3، افتراضيًا
- en: More settings
  ar: إعدادات أخرى
- en: Question at the gate
  ar: السؤال عند البوابة
- en: Question in Arabic
  ar: السؤال بالعربية
- en: Artifact's file
  ar: ملف المُخرَج
- en: Runs on
  ar: مكان التنفيذ
- en: On success, go to
  ar: عند النجاح، انتقل إلى
- en: The next stage
  ar: المرحلة التالية
- en: Parallel group
  ar: مجموعة التوازي
- en: Steps before
  ar: الخطوات السابقة
- en: Steps after
  ar: الخطوات اللاحقة
- en: 'One to a line: a command after run:, or one of {steps}.'
  ar: 'خطوة في كل سطر: أمر تسبقه run: أو واحدة من {steps}.'
- en: Criteria, one to a line
  ar: المعايير، معيار في كل سطر
- en: Runs only when another stage leads here
  ar: لا تُنفَّذ إلا إذا أحالت إليها مرحلة أخرى
- en: The run goes on if it fails
  ar: يستمر التشغيل إن فشلت
- en: A person may skip it
  ar: يجوز لشخص تخطّيها
- en: Tools
  ar: الأدوات
- en: Read files
  ar: قراءة الملفات
- en: Search files
  ar: البحث في الملفات
- en: Edit files
  ar: تعديل الملفات
- en: Run commands
  ar: تنفيذ الأوامر
- en: Search the web
  ar: البحث في الويب
- en: Other tools
  ar: أدوات أخرى
- en: Instructions
  ar: التعليمات
- en: Flow settings
  ar: إعدادات المسار
- en: Stage {place} of {total}
  ar: المرحلة {place} من {total}
- en: Move up
  ar: انقل إلى أعلى
- en: Move down
  ar: انقل إلى أسفل
- en: Remove the stage
  ar: احذف المرحلة
- en: The stages can't be drawn
  ar: تعذّر رسم المراحل
- en: Stages
  ar: المراحل
- en: in parallel
  ar: بالتوازي
- en: If {stage} fails, the run goes to {target}.
  ar: إن فشلت {stage}، ينتقل التشغيل إلى {target}.
- en: Draw the failure loop
  ar: ارسم حلقة الفشل
- en: No stages yet
  ar: لا مراحل بعد
- en: Choose a role from the palette to add the first.
  ar: اختر دورًا من اللوحة لإضافة المرحلة الأولى.
- en: Line {number}
  ar: السطر {number}
- en: The file is valid.
  ar: الملف سليم.
- en: Added {stage} at position {place}.
  ar: أُضيفت {stage} في الموضع {place}.
- en: Moved {stage} to position {place}.
  ar: نُقلت {stage} إلى الموضع {place}.
- en: Removed {stage}.
  ar: حُذفت {stage}.
- en: Pull request {number} is open
  ar: فُتح طلب السحب {number}
- en: The change takes effect once it is reviewed and merged.
  ar: يسري التغيير بعد مراجعته ودمجه.
- en: See the pull request
  ar: اعرض طلب السحب
- en: Back to the flows
  ar: عُد إلى المسارات
- en: Built in
  ar: مضمَّن
- en: Replaces a built-in
  ar: يحلّ محل المضمَّن
- en: This repository's
  ar: خاص بالمستودع
- en: New file
  ar: ملف جديد
- en: Not saved
  ar: غير محفوظ
- en: Undone.
  ar: تم التراجع.
- en: Undo
  ar: تراجع
- en: Redone.
  ar: تمت الإعادة.
- en: Redo
  ar: إعادة
- en: Save as a pull request
  ar: احفظ في طلب سحب
- en: The editor needs JavaScript.
  ar: يحتاج المحرر إلى JavaScript.
- en: Flowkeeper could not be reached. Your work is still here.
  ar: تعذّر الوصول إلى Flowkeeper. ما زال عملك هنا.
- en: Choose the stage to go to after a failure. Escape cancels.
  ar: اختر المرحلة التي يُنتقل إليها بعد الفشل. المفتاح Escape يلغي.
- en: Add a stage
  ar: أضف مرحلة
- en: Drag a stage to move it, or its handle to draw the failure loop. Alt with an arrow moves it too, Enter opens it and Delete removes it.
  ar: اسحب المرحلة لنقلها، أو مقبضها لرسم حلقة الفشل. ينقلها أيضًا Alt مع سهم، ويفتحها Enter، ويحذفها Delete.
- en: Inspector
  ar: لوحة الخصائص
- en: The file
  ar: الملف
- en: Back to the editor
  ar: عُد إلى المحرر
- en: It is opened on {repository} in your name, for review.
  ar: يُفتح في {repository} باسمك، للمراجعة.
- en: The pull request's title
  ar: عنوان طلب السحب
- en: Why, for the reviewer
  ar: السبب، للمراجِع
- en: Open the pull request
  ar: افتح طلب السحب
- en: Name
  ar: الاسم
- en: Start from
  ar: ابدأ من
- en: A blank file
  ar: ملف فارغ
- en: Open in the editor
  ar: افتح في المحرر
- en: Broken
  ar: معطوب
- en: As they are on the default branch. A change is saved as a pull request.
  ar: كما هي في الفرع الافتراضي. يُحفظ كل تغيير في طلب سحب.
- en: 'No flow can start until the configuration is mended: {fault}'
  ar: 'لن يبدأ أي مسار حتى تُصلَح الإعدادات: {fault}'
- en: New flow
  ar: مسار جديد
- en: Roles
  ar: الأدوار
- en: New role
  ar: دور جديد
- en: No repository to edit
  ar: لا مستودع لتحريره
- en: Flows are shown for the repositories that have the App and that you can write to.
  ar: تُعرض مسارات المستودعات التي ثُبّت عليها التطبيق وتملك صلاحية الكتابة فيها.
