restante_library(restante_core_auth
  SUBFOLDERS secrets sources tokens
  USES restante_core_mail restante_core_chunks
  HIDES restante_core_mime PkgConfig::argon2 PkgConfig::cjose PkgConfig::crypt PkgConfig::crypto)
