# Flowkeeper's Arabic. The files of this folder are one catalogue; see docs/configuration.md#arabic.
# Keep each {placeholder} and `code` as it is. With {count}, `ar` may give zero, one, two, few, many and other.
- en: ", "
  ar: "، "
- en: "; "
  ar: "؛ "
- en: " or "
  ar: " أو "
- en: "{names} and {count} more"
  ar:
    one: "{names} وواحد غيرها"
    two: "{names} واثنان غيرها"
    other: "{names} و{count} غيرها"
- en: ${amount}
  ar: "{amount} دولار"
- en: "{dollars} plus an unknown amount"
  ar: "{dollars} ومبلغ غير معروف"
- en: unknown
  ar: غير معروفة
- en: "{cost} ({count:,} tokens)"
  ar:
    one: "{cost} (رمز واحد)"
    two: "{cost} (رمزان)"
    few: "{cost} ({count:,} رموز)"
    many: "{cost} ({count:,} رمزًا)"
    other: "{cost} ({count:,} رمز)"
- en: "*Cut to fit.*"
  ar: "*اختُصر النص لضيق المساحة.*"
- en: "[Read all of it.]({url})"
  ar: "[اقرأه كاملًا.]({url})"
- en: "In English: {detail}"
  ar: "النص بالإنجليزية: {detail}"
- en: none
  ar: لا يوجد
- en: "Cost: {cost}"
  ar: "الكلفة: {cost}"
- en: "Cost so far: {cost}."
  ar: "الكلفة حتى الآن: {cost}."
- en: "Models: {models}"
  ar: "النماذج: {models}"
- en: Is this right?
  ar: هل هذا صحيح؟
- en: "**Stage: {stage}**"
  ar: "**المرحلة: {stage}**"
- en: Stage
  ar: المرحلة
- en: Gate
  ar: البوابة
- en: attempt {number}
  ar: المحاولة {number}
- en: "Drop the tests"
  ar: "احذف الاختبارات"
- en: "Side with the debugger"
  ar: "خذ برأي المصحِّح"
