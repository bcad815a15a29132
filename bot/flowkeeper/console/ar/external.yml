- en: A stage is claimed with a personal token.
  ar: يلزم رمز شخصي لتولّي مرحلة.
- en: Only someone with write access can claim a stage.
  ar: لا يتولى المرحلة إلا من له صلاحية الكتابة.
- en: The agent of {person} has this stage.
  ar: يتولى هذه المرحلة وكيل {person}.
- en: This run has no such stage open for a claim.
  ar: ليس في هذا التشغيل مرحلة كهذه متاحة للتولّي.
