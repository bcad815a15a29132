# Sentences that Python has already made in English, and that a run may have stored. Each is known by its shape.
# {detail} is somebody else's English, and is shown as code.
- en: it looks like a tool's output
  ar: يبدو من مخرجات أداة
- en: setup or a service made it or its folder
  ar: أنشأه أو أنشأ مجلده الإعدادُ أو إحدى الخدمات
- en: a service changes it
  ar: تغيّره إحدى الخدمات
- en: it is a git repository of its own
  ar: هو مستودع git مستقل
- en: an agent may not change submodules
  ar: لا يجوز للوكيل تغيير الوحدات الفرعية
- en: git refuses its name, its permissions or its encoding
  ar: يرفض git اسمه أو أذوناته أو ترميزه
- en: it holds the settings of the agent's own program
  ar: فيه إعدادات برنامج الوكيل نفسه
- en: this stage may not change files
  ar: لا يجوز لهذه المرحلة تغيير الملفات
- en: only a person may change it
  ar: لا يغيّره إلا شخص
- en: this stage may only change tests
  ar: لا يجوز لهذه المرحلة إلا تغيير الاختبارات
- en: this stage may only add test files
  ar: لا يجوز لهذه المرحلة إلا إضافة ملفات اختبار
- en: this stage may only change its tests, or add lines
  ar: لا يجوز لهذه المرحلة إلا تغيير اختباراته أو إضافة أسطر
- en: it is outside the files given to this work
  ar: يقع خارج الملفات المخصصة لهذا العمل
- en: it is the plan that this work is checked against
  ar: هو الخطة التي يُراجَع هذا العمل وفقها
- en: it is the tester's
  ar: هو من ملفات المختبِر
- en: that folder is Flowkeeper's own
  ar: ذلك المجلد خاص بـ Flowkeeper
- en: Did you mean `/flow {word}`? It takes a space, not a dash.
  ar: هل تقصد `/flow {word}`؟ يُكتب بمسافة لا بشرطة.
- en: "`/flow revise` needs some text. Write what to change after it."
  ar: يحتاج الأمر `/flow revise` إلى نص. اكتب بعده ما تريد تغييره.
- en: "`/flow note` needs some text. Write what the agent should know after it."
  ar: يحتاج الأمر `/flow note` إلى نص. اكتب بعده ما ينبغي أن يعرفه الوكيل.
- en: "`--{option}` is given twice. Keep one."
  ar: ورد الخيار `--{option}` مرتين. أبقِ واحدًا.
- en: Name the flow to start, as in `/flow bugfix`.
  ar: اذكر المسار الذي تريد بدءه، مثل `/flow bugfix`.
- en: Did you mean `/flow {word}`? It takes no options.
  ar: هل تقصد `/flow {word}`؟ هذا الأمر لا يقبل خيارات.
- en: "{typed} is not a command. Did you mean `/flow {word}`?"
  ar: لا يوجد أمر باسم {typed}. هل تقصد `/flow {word}`؟
- en: "{typed} is not a flow's name. Write `/flow NAME`, or `/flow \"a task in quotes\"`."
  ar: لا يصلح {typed} اسمًا لمسار. اكتب `/flow NAME`، أو اكتب `/flow` ثم المهمة بين علامتي اقتباس.
- en: "{typed} is not an option. Did you mean `--{option}`? If it is part of the task, put it in backticks."
  ar: لا يوجد خيار باسم {typed}. هل تقصد `--{option}`؟ إن كان جزءًا من المهمة فضعه بين علامتي الشيفرة (backticks).
- en: "{typed} is not an option. The options are {options}. If it is part of the task, put it in backticks."
  ar: لا يوجد خيار باسم {typed}. الخيارات هي {options}. إن كان جزءًا من المهمة فضعه بين علامتي الشيفرة (backticks).
- en: "`--{option}` takes no value. Write it alone, or leave it out."
  ar: الخيار `--{option}` لا يأخذ قيمة. اكتبه وحده أو احذفه.
- en: "`--{option}` needs a value, as in `{example}`."
  ar: يحتاج الخيار `--{option}` إلى قيمة، مثل `{example}`.
- en: "`--{option}` can't be {typed}. Did you mean `--{same}={meant}`?"
  ar: الخيار `--{option}` لا يقبل القيمة {typed}. هل تقصد `--{same}={meant}`؟
- en: "`--{option}` can't be {typed}. Use one of {options}."
  ar: "الخيار `--{option}` لا يقبل القيمة {typed}. استخدم إحدى هذه القيم: {options}."
- en: The run has spent its budget of ${amount}.
  ar: استنفد التشغيل ميزانيته البالغة {amount} دولار.
- en: The run has used its {number} tokens.
  ar: استنفد التشغيل رموزه، وعددها {number}.
- en: Today's budget of ${amount} is spent.
  ar: استُنفدت ميزانية اليوم البالغة {amount} دولار.
- en: The stage spent ${spent}, and its cost limit was ${limit}.
  ar: أنفقت المرحلة {spent} دولار، وكان حد كلفتها {limit} دولار.
- en: The stage reached its limit of {number} tokens.
  ar: بلغت المرحلة حدها من الرموز، وهو {number}.
- en: The stage reached its limit of {number} model calls.
  ar: بلغت المرحلة حدها من استدعاءات النموذج، وهو {number}.
- en: The stage reached its limit of {number} seconds.
  ar: بلغت المرحلة حدها الزمني، وهو {number} ث.
- en: The stage was cancelled.
  ar: أُلغيت المرحلة.
- en: The base's tests could not run.
  ar: تعذر تنفيذ اختبارات النسخة الأساسية.
- en: The project asks for Node `{wanted}`, and the sandbox has `{installed}`. Install a newer Node, and put it first on the PATH of the process that runs Flowkeeper.
  ar: يطلب المشروع Node بالإصدار `{wanted}`، والمتوفر في البيئة المعزولة هو `{installed}`. ثبّت إصدارًا أحدث من Node، واجعله الأول في PATH للعملية التي تشغّل Flowkeeper.
- en: No test command was found.
  ar: لم يُعثر على أمر للاختبار.
- en: "A check could not run: {detail}"
  ar: "تعذر تنفيذ أحد الفحوص: {detail}"
- en: Git refused to move the run's branch. If it is checked out, switch to another branch first.
  ar: رفض git تحريك فرع التشغيل. إن كان هو الفرع الحالي فانتقل إلى فرع آخر أولًا.
- en: GitHub refused the push to the run's branch.
  ar: رفض GitHub الدفع إلى فرع التشغيل.
- en: GitHub is not answering as it should. {detail}
  ar: "لا يستجيب GitHub كما ينبغي. النص بالإنجليزية: {detail}"
- en: The branch {branch} was deleted. Restore it to go on.
  ar: حُذف الفرع {branch}. استعده للمتابعة.
- en: Flowkeeper hit an error of its own, which is in its log.
  ar: وقع خطأ داخلي في Flowkeeper، وهو مذكور في سجله.
- en: This step was interrupted {count} times.
  ar: "انقطعت هذه الخطوة، وعدد مرات انقطاعها: {count}."
- en: The run has ended.
  ar: انتهى التشغيل.
- en: Cancelled.
  ar: أُلغي العمل.
- en: The workflow could not be started. {detail}
  ar: "تعذر إطلاق سير العمل. النص بالإنجليزية: {detail}"
- en: "The job could not fetch the code. It needs `contents: read`."
  ar: "تعذر على الوظيفة جلب الشيفرة. يلزمها `contents: read`."
- en: The Actions job (run {job}) ended as {conclusion} before it reported. Its log has the cause.
  ar: انتهت وظيفة Actions رقم {job} بالحالة {conclusion} قبل أن ترسل نتيجتها. السبب مذكور في سجلها.
- en: The Actions job (run {job}) went silent for {number} seconds.
  ar: انقطع الاتصال بوظيفة Actions رقم {job} مدة {number} ث.
- en: The Actions job (run {job}) did not start within {number} seconds.
  ar: لم تبدأ وظيفة Actions رقم {job} خلال {number} ث.
- en: The Actions job did not start within {number} seconds.
  ar: لم تبدأ وظيفة Actions خلال {number} ث.
- en: The stage {stage} names the model {model}, which the operator has not listed. It uses the {tier} tier.
  ar: تطلب المرحلة {stage} النموذج {model}، ولم يُدرجه مسؤول الخادم، لذا تستخدم الفئة {tier}.
- en: The role {role} lists the MCP server {server}, which the operator has not named.
  ar: يطلب الدور {role} خادم MCP باسم {server}، ولم يعرّفه مسؤول الخادم.
- en: The role {role} lists web search, which the operator has not allowed.
  ar: يطلب الدور {role} البحث في الويب، ولم يسمح به مسؤول الخادم.
- en: "Unknown providers are ignored: {names}."
  ar: "جرى تجاهل مزوّدين غير معروفين: {names}."
- en: This comment is over {number} characters. Write a shorter one.
  ar: يتجاوز هذا التعليق الحد الأقصى لعدد المحارف، وهو {number}. اكتب تعليقًا أقصر.
- en: "The command `{command}` may give only an exit code, which can't prove a fix. Set `test` in .github/flowkeeper.yml to a command that calls the test runner itself, or that writes JUnit XML to `{report}`."
  ar: "قد لا يعطي الأمر `{command}` إلا رمز الخروج، وهو لا يكفي لإثبات إصلاح. اضبط `test` في .github/flowkeeper.yml على أمر يستدعي مشغّل الاختبارات نفسه، أو يكتب JUnit XML في `{report}`."
- en: "The submodule {path} could not be fetched. {detail}"
  ar: "تعذّر جلب الوحدة الفرعية {path}. {detail}"
- en: "These LFS files could not be fetched: {names}. They are only pointers. {detail}"
  ar: "تعذّر جلب ملفات LFS هذه: {names}. الموجود منها مؤشراتها فقط. {detail}"
- en: "With no server, nobody can claim a stage with `runsOn: external`. The usual agent does it."
  ar: "لا يمكن تولّي مرحلة فيها `runsOn: external` دون خادم، لذا ينجزها الوكيل المعتاد."
