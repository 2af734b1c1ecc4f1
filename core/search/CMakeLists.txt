restante_library(restante_core_search
  USES restante_core_index restante_core_mail restante_core_mime
  HIDES PkgConfig::icu ${STEMMER_LIBRARY})
