- en: "**Stopped at {stage}:** {why}"
  ar: "**توقف التشغيل عند مرحلة «{stage}»:** {why}"
- en: "**Not proven.**"
  ar: "**لم يثبت الإصلاح.**"
- en: "**Held, and not pushed.** This run read text or code from someone without write access, so a writer has to read its diff first."
  ar: "**حُجز التغيير ولم يُدفع.** قرأ هذا التشغيل نصًا أو شيفرة من شخص ليست له صلاحية الكتابة، لذا يجب أن يقرأ فروقه أولًا من له هذه الصلاحية."
- en: "**Stopped at a gate:** {stage} needs a person's approval, and a job can't wait for one."
  ar: "**توقف التشغيل عند بوابة:** تحتاج مرحلة «{stage}» إلى موافقة شخص، ولا تستطيع الوظيفة انتظارها."
- en: If the diff below is safe, `git apply` it on {commit}.
  ar: إن كانت الفروق أدناه آمنة فطبّقها بالأمر `git apply` على الإيداع {commit}.
- en: That is the last gate, so what is left is to review the change and merge it.
  ar: هذه آخر بوابة، فلم يبق إلا مراجعة التغيير ودمجه.
- en: "To go past gates, give the step `gates: ai` or `gates: auto` and run it again."
  ar: "لاجتياز البوابات، أضف إلى الخطوة `gates: ai` أو `gates: auto` ثم أعد تنفيذها."
- en: Pushed to {branch}.
  ar: دُفع التغيير إلى {branch}.
- en: The unverified work is kept on {branch}.
  ar: العمل الذي لم يُتحقق منه محفوظ في {branch}.
- en: "The change was not pushed, which needs `contents: write`. Its diff is below."
  ar: "لم يُدفع التغيير، فذلك يتطلب `contents: write`. تجد فروقه أدناه."
- en: The pull request could not be marked ready.
  ar: تعذر جعل طلب السحب جاهزًا للمراجعة.
- en: The pull request could not be opened.
  ar: تعذر فتح طلب السحب.
- en: "That needs `pull-requests: write`, and the repository's setting that lets Actions create pull requests."
  ar: "يتطلب ذلك `pull-requests: write`، وتفعيل إعداد المستودع الذي يتيح إنشاء طلبات السحب من Actions."
- en: "Changes to protected paths were left out. To use them, read this patch and `git apply` it:"
  ar: "استُبعدت تغييرات على ملفات محمية. لاستخدامها، اقرأ هذه الرقعة ثم طبّقها بالأمر `git apply`:"
- en: The diff
  ar: الفروق
- en: "Commit {commit} · cost: {cost} · [the job]({url})"
  ar: "الإيداع {commit} · الكلفة: {cost} · [الوظيفة]({url})"
- en: "[The job's summary has more.]({url})"
  ar: "[تجد المزيد في ملخص الوظيفة.]({url})"
- en: In a workflow, the key goes under the step's `env`, from a secret. A pull request from a fork is given no secrets.
  ar: في سير العمل يوضع المفتاح تحت `env` في الخطوة، ويؤخذ من أحد الأسرار. ولا تُمنح الأسرار لطلب سحب من مستودع متفرّع.
- en: "A comment needs `{scope}: write`, which a fork's pull request is never given."
  ar: "يتطلب التعليق `{scope}: write`، وهي صلاحية لا تُمنح أبدًا لطلب سحب من مستودع متفرّع."
- en: The pull request's description could not be written. {error}
  ar: "تعذرت كتابة وصف طلب السحب. النص بالإنجليزية: {error}"
- en: No comment was posted, so the result is only in the summary. {error}.
  ar: "لم يُنشر أي تعليق، فالنتيجة في الملخص وحده. النص بالإنجليزية: {error}."
- en: To go past that stage, run this flow with a Flowkeeper server or with `flowkeeper run`.
  ar: لاجتياز تلك المرحلة، نفّذ هذا المسار عبر خادم Flowkeeper أو بالأمر `flowkeeper run`.
- en: "{flow} keeps its findings private, but a public repository's logs and summaries are public. Run it with a Flowkeeper server, or with `flowkeeper run`."
  ar: يُبقي المسار {flow} نتائجه سرية، لكن سجلات المستودع العام وملخصاته علنية. نفّذه عبر خادم Flowkeeper أو بالأمر `flowkeeper run`.
- en: "No review was posted, so its findings are in the summary. A review needs `pull-requests: write`."
  ar: "لم تُنشر المراجعة، فملاحظاتها في الملخص. تتطلب المراجعة `pull-requests: write`."
- en: '**Stopped at {stage},** which is for a person to do. A job can''t wait for one.'
  ar: '**توقف التشغيل عند مرحلة «{stage}»**، وهي مرحلة ينجزها شخص، ولا تستطيع الوظيفة انتظاره.'
- en: This gate has approvers, so `gates` doesn't change it. Only a run with a Flowkeeper server can wait for them.
  ar: لهذه البوابة موافقون محددون، فلا يغيّرها `gates`. ولا ينتظرهم إلا تشغيل عبر خادم Flowkeeper.
