- en: These are the commands. Each needs write access, and goes at the start of a line.
  ar: هذه هي الأوامر. يتطلب كل منها صلاحية الكتابة، ويُكتب في بداية السطر.
- en: Command
  ar: الأمر
- en: Does
  ar: ما يفعله
- en: "Can't run: {error}"
  ar: لا يمكن تشغيله. {error}
- en: Answers a gate, as a review does
  ar: يجيب عند البوابة، كما تفعل المراجعة
- en: Reaches the agent at its next step, and answers its questions
  ar: يصل إلى الوكيل في خطوته التالية، ويجيب عن أسئلته
- en: Says where the run is and what it has cost
  ar: يبيّن أين وصل التشغيل وكم كلّف
- en: Goes on after a stop, or runs a stage again
  ar: يستأنف بعد توقف، أو يعيد تنفيذ مرحلة
- en: Skips a skippable stage, or ends the run
  ar: يتخطى مرحلة تقبل التخطي، أو ينهي التشغيل
- en: A flow takes more words for its task, and `--gates=review|ai|auto|off|balanced|strict`, `--speed=fast|balanced|quality`, `--base=BRANCH`, `--size=NAME`, `--depth=short|standard|deep`, `--rubric` and `--dry-run`. The label `flow:NAME` starts one too.
  ar: "يمكنك أن تكتب بعد اسم المسار وصفًا لمهمته، وهذه الخيارات: `--gates=review|ai|auto|off|balanced|strict`، `--speed=fast|balanced|quality`، `--base=BRANCH`، `--size=NAME`، `--depth=short|standard|deep`، `--rubric`، `--dry-run`. ويبدأ المسار أيضًا بإضافة الوسم `flow:NAME`."
- en: This is what {flow} would do, within a budget of {dollars}. Nothing was started.
  ar: هذا ما سيفعله المسار {flow} ضمن ميزانية قدرها {dollars}. لم يبدأ أي تشغيل.
- en: Role
  ar: الدور
- en: Executor
  ar: المنفِّذ
- en: Model
  ar: النموذج
- en: It can't start yet.
  ar: لا يمكن البدء بعد.
- en: There is no flow or command {name}.
  ar: لا يوجد مسار أو أمر باسم {name}.
- en: Did you mean {command}?
  ar: هل تقصد {command}؟
- en: The flows are {names}. To give a task in your own words, write `/flow task` and then the words.
  ar: المسارات هي {names}. ولوصف مهمة بكلماتك، اكتب `/flow task` ثم الوصف.
- en: This flow has no size {size}.
  ar: ليس لهذا المسار حجم باسم {size}.
- en: Its sizes are {sizes}.
  ar: أحجامه هي {sizes}.
- en: "Nothing was started: {flow} has no use for `--depth`. It is for flows that plan, such as `plan`."
  ar: "لم يبدأ أي تشغيل: المسار {flow} لا يستخدم الخيار `--depth`، فهو للمسارات التي تخطط، مثل `plan`."
- en: "Nothing was started: `--rubric` scores a change, and {flow} neither makes nor reviews one."
  ar: "لم يبدأ أي تشغيل: الخيار `--rubric` يقيّم تغييرًا، والمسار {flow} لا يُجري تغييرًا ولا يراجعه."
- en: "Nothing was started: {flow} needs a plan, and there is no approved one here."
  ar: "لم يبدأ أي تشغيل: يحتاج المسار {flow} إلى خطة، ولا توجد هنا خطة موافَق عليها."
- en: "Nothing was started: {flow} needs a plan, and there is no one here."
  ar: "لم يبدأ أي تشغيل: يحتاج المسار {flow} إلى خطة، ولا توجد خطة هنا."
- en: Make one with `/flow plan`, or name a file, as in {example}.
  ar: أنشئ خطة بالأمر `/flow plan`، أو اذكر ملفًا، مثل {example}.
- en: "Nothing was started: there is no plan at {path}. Give the path of a committed file, from the repository's root."
  ar: "لم يبدأ أي تشغيل: لا توجد خطة في {path}. اذكر موضع ملف مودَع، بدءًا من جذر المستودع."
- en: "Nothing was started: {path} is over {kilobytes} kB. Split the plan."
  ar: "لم يبدأ أي تشغيل: يتجاوز حجم الملف {path} حد {kilobytes} كيلوبايت. قسّم الخطة."
- en: "Nothing was started, because of a mistake in a file on the default branch:"
  ar: "لم يبدأ أي تشغيل بسبب خطأ في ملف على الفرع الافتراضي، وهذا نصه بالإنجليزية:"
- en: Nothing was started.
  ar: لم يبدأ أي تشغيل.
- en: There is no branch {name} with a commit on it, so nothing was started.
  ar: لا يوجد فرع باسم {name} فيه إيداع، لذا لم يبدأ أي تشغيل.
- en: On a pull request, a flow works on that pull request's branch, so `--base` doesn't apply. Nothing was started.
  ar: في طلب السحب يعمل المسار على فرع الطلب نفسه، فلا ينطبق الخيار `--base`. لم يبدأ أي تشغيل.
- en: "Nothing was started: stages are set to run in Actions, but the default branch has no {path} that can be dispatched. `flowkeeper init --server URL` writes it; rename any other workflow of that name first."
  ar: "لم يبدأ أي تشغيل: المراحل مضبوطة لتُنفَّذ في Actions، لكن ليس في الفرع الافتراضي ملف {path} يمكن إطلاقه. ينشئه الأمر `flowkeeper init --server URL`؛ وإن وُجد سير عمل آخر بهذا الاسم فغيّر اسمه أولًا."
- en: Flowkeeper can't push to a fork. It will offer its change as a new pull request that keeps these commits.
  ar: لا يستطيع Flowkeeper الدفع إلى مستودع متفرّع. سيقدّم تغييره في طلب سحب جديد يحتفظ بهذه الإيداعات.
- en: This is closed. Reopen it first.
  ar: هذا مغلق. أعد فتحه أولًا.
- en: A {name} run is already active here, and there can be only one. See `/flow status`, or end it with `/flow cancel`.
  ar: يوجد هنا تشغيل نشط للمسار {name}، ولا يُسمح بأكثر من واحد. اعرض حالته بالأمر `/flow status`، أو أنهِه بالأمر `/flow cancel`.
- en: No run has been started here. Start one with `/flow bugfix` or `/flow task`, or see `/flow help`.
  ar: لم يبدأ هنا أي تشغيل. ابدأ تشغيلًا بالأمر `/flow bugfix` أو `/flow task`، أو اعرض المساعدة بالأمر `/flow help`.
- en: "[Export this run]({url}) in the format of your choice. It takes a sign-in with write access."
  ar: "[صدّر هذا التشغيل]({url}) بالصيغة التي تختارها. يتطلب ذلك تسجيل الدخول بحساب يملك صلاحية الكتابة."
- en: This server has no `FLOWKEEPER_PUBLIC_URL`, so the link may work only on its own machine.
  ar: لم يُضبط `FLOWKEEPER_PUBLIC_URL` على هذا الخادم، لذا قد لا يعمل الرابط إلا على جهازه.
- en: Links to the run as a PDF, a spreadsheet or another file
  ar: يعطي رابطًا لتصدير التشغيل إلى PDF أو جدول بيانات أو ملف آخر
- en: Flowkeeper could not carry out that command.
  ar: لم يتمكن Flowkeeper من تنفيذ هذا الأمر.
- en: The cause is in its log.
  ar: السبب مذكور في سجله.
- en: Please try again.
  ar: يُرجى المحاولة مرة أخرى.
- en: This approval was for an earlier version. It is dismissed so that it doesn't count toward merging code that its author has not seen.
  ar: كانت هذه الموافقة على نسخة سابقة، وقد أُسقطت كي لا تُحتسب لدمج شيفرة لم يرها صاحبها.
- en: The base is protected and you started this run or your agent worked on it, so your approval can pass its gate, but merging needs another person's review.
  ar: الفرع الأساسي محمي وأنت من بدأ هذا التشغيل أو عمل عليه وكيلك، لذا تكفي موافقتك لاجتياز بوابته، أما الدمج فيحتاج إلى مراجعة من شخص آخر.
- en: "Nothing was started: {flow} needs a plan. Make one in this checkout with `flowkeeper run plan \"TASK\"` and approve it, or name a file, as in {example}."
  ar: "لم يبدأ أي تشغيل: يحتاج المسار {flow} إلى خطة. أنشئ خطة في نسخة العمل هذه بالأمر `flowkeeper run plan \"TASK\"` ووافق عليها، أو اذكر ملفًا، مثل {example}."
- en: "Nothing was started: {flow} needs a plan, and a job remembers no earlier run. Give the path of a committed plan as `task`."
  ar: "لم يبدأ أي تشغيل: يحتاج المسار {flow} إلى خطة، والوظيفة لا تتذكر أي تشغيل سابق. اذكر في `task` موضع خطة مودَعة."
- en: "Nothing was started: only {names} may start {flow} here. Ask one of them, or change `starters` in `.github/flowkeeper.yml`."
  ar: "لم يبدأ أي تشغيل: بدء المسار {flow} هنا مقصور على {names}. اطلب ذلك من أحدهم، أو عدّل `starters` في `.github/flowkeeper.yml`."
- en: "Nothing was done, because Flowkeeper can't see who is in {teams}. Check that the team is one of this organisation's. If it is, an owner must give the App the organisation permission `Members: read`. Then try again."
  ar: "لم يُنفَّذ شيء، لأن Flowkeeper لا يستطيع الاطلاع على أعضاء {teams}. تحقق من أن الفريق تابع لهذه المؤسسة. فإن كان كذلك، فعلى أحد مالكيها أن يمنح التطبيق إذن المؤسسة `Members: read`. ثم أعد المحاولة."
- en: "Nothing was started: `onPullRequest` names {flow}, which changes files. Name a flow that changes nothing, such as `review` or `check`."
  ar: "لم يبدأ أي تشغيل: يذكر `onPullRequest` المسار {flow}، وهو يغيّر الملفات. اختر مسارًا لا يغيّر شيئًا، مثل `review` أو `check`."
- en: "Nothing was started: this Flowkeeper does not serve {owner}. Its operator can add the account to `FLOWKEEPER_ALLOWED_OWNERS`."
  ar: "لم يبدأ أي تشغيل: هذه النسخة من Flowkeeper لا تخدم الحساب {owner}. يستطيع مشغّلها إضافته إلى `FLOWKEEPER_ALLOWED_OWNERS`."
- en: "Nothing was started: this needs {permissions}, which the App has not been given here. The App's owner asks for permissions in its settings, and an owner of this account then accepts them on the installation's page."
  ar: "لم يبدأ أي تشغيل: تلزم الصلاحيات {permissions}، ولم تُمنح للتطبيق هنا. يطلبها مالك التطبيق في إعداداته، ثم يقبلها أحد مالكي هذا الحساب في صفحة التثبيت."
- en: "Nothing was started: commits must be signed here, and this server does not sign the App's. A site administrator can turn on web commit signing."
  ar: "لم يبدأ أي تشغيل: يجب توقيع الإيداعات هنا، وهذا الخادم لا يوقّع إيداعات التطبيق. يستطيع مدير الخادم تفعيل توقيع إيداعات الويب."
- en: "Nothing was started, because a ruleset would refuse Flowkeeper's commits."
  ar: "لم يبدأ أي تشغيل، لأن إحدى مجموعات القواعد سترفض إيداعات Flowkeeper."
- en: "{rule}, on {branch}."
  ar: "القاعدة {rule} على الفرع {branch}."
- en: "It refuses {text}, by the test {test}."
  ar: "ترفض {text} بسبب الشرط {test}."
- en: "Set `branchPrefix` in `.github/flowkeeper.yml` to fit."
  ar: "اضبط `branchPrefix` في `.github/flowkeeper.yml` بما يوافقها."
- en: "Set `commitPrefix` or `signOff` in `.github/flowkeeper.yml` to fit."
  ar: "اضبط `commitPrefix` أو `signOff` في `.github/flowkeeper.yml` بما يوافقها."
- en: "Let the rule accept that address."
  ar: "عدّل القاعدة لتقبل ذلك العنوان."
- en: "Leave the branch out of the ruleset, put the App on its bypass list, or set another `branchPrefix`."
  ar: "استثنِ الفرع من مجموعة القواعد، أو أضف التطبيق إلى قائمة تجاوزها، أو اختر قيمة أخرى للمفتاح `branchPrefix`."
- en: A personal token of **{person}** sent {command}.
  ar: أُرسل الأمر {command} برمز شخصي يخص **{person}**.
- en: "**{person}** sent {command} from the console."
  ar: أرسل **{person}** الأمر {command} من لوحة التحكم.
- en: "**{person}** ran it outside its times, from the console."
  ar: شغّله **{person}** خارج مواعيده، من لوحة التحكم.
- en: "Nothing was done: GitHub says that you have no write access to this repository."
  ar: "لم يُنفَّذ شيء: يفيد GitHub بأنك لا تملك صلاحية الكتابة في هذا المستودع."
- en: "Nothing was started: this repository has no issue or pull request {number}."
  ar: "لم يبدأ أي تشغيل: لا توجد في هذا المستودع مسألة ولا طلب سحب بالرقم {number}."
- en: "Nothing was done: the question has not reached GitHub yet, where it must be on record first. Try again in a moment."
  ar: "لم يُنفَّذ شيء: لم يصل السؤال بعد إلى GitHub، ويجب أن يُسجَّل هناك أولًا. أعد المحاولة بعد قليل."
- en: "Nothing was started: the default branch has no schedule {name}."
  ar: "لم يبدأ أي تشغيل: لا يوجد في الفرع الافتراضي جدول زمني باسم {name}."
- en: "Nothing was started: the last run of {name} is still active. Finish or cancel that first."
  ar: "لم يبدأ أي تشغيل: آخر تشغيل للجدول {name} ما زال نشطًا. أكمله أو ألغه أولًا."
- en: "Nothing was started: {name} is about to fire by itself."
  ar: "لم يبدأ أي تشغيل: الجدول {name} على وشك أن يعمل من تلقاء نفسه."
- en: The run could not start. [Its issue]({url}) says why.
  ar: تعذّر بدء التشغيل. تجد السبب في [مسألته]({url}).
- en: "Nothing was started: GitHub would not open an issue. Check that the repository has issues turned on."
  ar: "لم يبدأ أي تشغيل: رفض GitHub فتح مسألة. تحقق من أن المسائل مفعّلة في المستودع."
- en: "Nothing was done: a personal token can't approve, skip a stage or answer for a person."
  ar: "لم يُنفَّذ شيء: لا يمكن للرمز الشخصي أن يوافق، ولا أن يتخطى مرحلة، ولا أن يجيب نيابةً عن شخص."
- en: "Nothing was done: a personal token can't take a run past a spending limit."
  ar: "لم يُنفَّذ شيء: لا يمكن للرمز الشخصي أن يتجاوز بالتشغيل حدًّا للإنفاق."
- en: "Nothing was done: a personal token can't take up a run that has ended."
  ar: "لم يُنفَّذ شيء: لا يمكن للرمز الشخصي أن يستأنف تشغيلًا قد انتهى."
- en: "Nothing was done: a personal token can retry only the current stage, so name none."
  ar: "لم يُنفَّذ شيء: لا يعيد الرمز الشخصي إلا المرحلة الحالية، فلا تسمِّ مرحلة."
- en: "Nothing was started: a personal token can't loosen or leave out a gate, as this `gates` or `size` would."
  ar: "لم يبدأ أي تشغيل: لا يمكن للرمز الشخصي أن يخفف بوابة أو يحذفها، وهذا ما تفعله قيمة `gates` أو `size` هنا."
- en: A writer can do it in the console or on GitHub.
  ar: يمكن لمن يملك صلاحية الكتابة أن يفعل ذلك في لوحة التحكم أو على GitHub.
- en: The commit has no parent to be compared with, so there is no change to prove.
  ar: ليس للإيداع إيداع سابق يُقارَن به، فلا يوجد تغيير لإثباته.
- en: "{flow} judges a pull request's change, and this is an issue. Ask on the pull request, or use `/flow bugfix` to have a fix made."
  ar: "يحكم المسار {flow} على تغيير في طلب سحب، وهذه مسألة. اطلبه في طلب السحب، أو استخدم `/flow bugfix` ليُصنَع إصلاح."
