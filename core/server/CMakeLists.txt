restante_library(restante_core_server
  SOURCES maintenance.cpp server.cpp
  USES restante_core_auth restante_core_jobs restante_core_learning restante_core_repair restante_core_search
    restante_core_submissions
  HIDES restante_core_admin restante_core_imap restante_core_lmtp)
