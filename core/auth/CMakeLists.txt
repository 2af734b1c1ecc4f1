restante_library(restante_core_auth
  USES restante_core_mail restante_core_chunks
  HIDES restante_core_mime PkgConfig::argon2 PkgConfig::crypt PkgConfig::crypto)
