restante_library(restante_core_auth
  SOURCES passwords.cpp
  USES restante_core_mail
  HIDES PkgConfig::argon2)
