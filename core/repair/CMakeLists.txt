restante_library(restante_core_repair
  SOURCES chunk_files.cpp grants.cpp inventory.cpp purge.cpp recount.cpp references.cpp remnants.cpp report.cpp
    scrub.cpp sweep.cpp
  USES restante_core_mail)
