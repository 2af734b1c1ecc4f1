restante_library(restante_core_search
  SOURCES account_search.cpp consult.cpp coverage.cpp document.cpp indexer.cpp mail_schema.cpp scan.cpp
    service.cpp substrings.cpp tenant.cpp text.cpp word_query.cpp word_search.cpp words.cpp worker.cpp
  USES restante_core_index restante_core_mail restante_core_mime
  HIDES PkgConfig::icu ${STEMMER_LIBRARY})
