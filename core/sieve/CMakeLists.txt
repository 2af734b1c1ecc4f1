restante_library(restante_core_sieve
  SUBFOLDERS language
  USES restante_core_mime
  HIDES PkgConfig::re2)
