restante_library(restante_core_server
  SOURCES server.cpp
  USES restante_core_auth
  HIDES restante_core_admin restante_core_imap restante_core_lmtp)
