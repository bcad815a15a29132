- en: Export
  ar: تصدير
- en: Plain text
  ar: نص عادي
