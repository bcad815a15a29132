- en: "Why: {reason}."
  ar: "السبب: {reason}."
- en: "**Changes to protected paths,** which are never pushed:"
  ar: "**تغييرات على ملفات محمية،** وهي لا تُدفع أبدًا:"
- en: "**The change that would be pushed:**"
  ar: "**التغيير الذي سيُدفع:**"
- en: ([the whole diff]({url}))
  ar: ([الفروق كاملة]({url}))
