restante_library(restante_core_mail_files
  USES restante_core_transfer
  HIDES restante_core_mime PkgConfig::crypto)
