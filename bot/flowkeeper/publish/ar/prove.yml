- en: no source file changed
  ar: لم يتغيّر أي ملف مصدري
- en: The keys `setup` and `test` in `.github/flowkeeper.yml` replace the detected commands.
  ar: يحلّ المفتاحان `setup` و`test` في `.github/flowkeeper.yml` محلّ الأوامر المكتشَفة.
- en: "**Nothing to prove:** {reason}."
  ar: "**لا شيء يحتاج إلى إثبات:** {reason}."
- en: "**Proven.**"
  ar: "**مُثبَت.**"
- en: "**Could not be judged.**"
  ar: "**تعذّر الحكم عليه.**"
- en: "**Not proven:** {reason}."
  ar: "**غير مُثبَت:** {reason}."
- en: "**Not judged,** since the run ended first."
  ar: "**لم يُحكَم عليه،** لأن التشغيل انتهى قبل ذلك."
