- en: Sign in, or send a personal token.
  ar: سجّل الدخول، أو أرسل رمزًا شخصيًا.
