- en: "{person} changed {path} in [the editor]({address}). It takes effect once this is merged."
  ar: "عدّل {person} الملف {path} في [المحرر]({address}). يسري التعديل بعد دمج هذا الطلب."
