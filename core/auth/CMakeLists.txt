restante_library(restante_core_auth
  SOURCES passwd_file.cpp passwords.cpp schemes.cpp throttle.cpp users.cpp
  USES restante_core_mail restante_core_chunks
  HIDES restante_core_mime PkgConfig::argon2 PkgConfig::crypt PkgConfig::crypto)
