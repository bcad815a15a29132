- en: "**Waiting for a writer's own agent** to claim {stages}: that of {people}, or of anyone with write access."
  ar: "**بانتظار وكيل خارجي** يتولى {stages}: وكيل {people} أو وكيل أي شخص له صلاحية الكتابة."
- en: "**The agent of {person} is working** on {stage}."
  ar: "**يعمل وكيل {person}** على {stage}."
- en: "**{stage}** is for your own agent to do, in your editor."
  ar: مرحلة **{stage}** ينجزها وكيلك الخاص، في محررك.
- en: "Give the agent `flowkeeper mcp`, with a personal token from the console, and tell it:"
  ar: "زوّد الوكيل بالأداة `flowkeeper mcp` مع رمز شخصي من لوحة التحكم، ثم قل له:"
- en: Anyone with write access can do this. What the agent submits is checked like any agent's work, and approves nothing.
  ar: لكل من له صلاحية الكتابة أن يفعل ذلك. يُفحص ما يسلّمه الوكيل كعمل أي وكيل آخر، ولا يُعدّ موافقة على شيء.
- en: "This task has text or code from someone without write access, and your agent works outside Flowkeeper's sandbox: read the task first."
  ar: "في هذه المهمة نص أو شيفرة من شخص ليست له صلاحية الكتابة، ووكيلك يعمل خارج بيئة Flowkeeper المعزولة: اقرأ المهمة أولًا."
- en: "**Waiting for a writer's own agent** to claim a stage with `flowkeeper mcp`."
  ar: "**بانتظار وكيل خارجي** يتولى إحدى المراحل بالأداة `flowkeeper mcp`."
- en: "Done in part by the own agents of: {people}"
  ar: "شارك في العمل الوكلاء الخاصون بكل من: {people}"
- en: a writer's own agent
  ar: وكيل خارجي
