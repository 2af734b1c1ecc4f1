restante_library(restante_core_lmtp
  SOURCES session.cpp transaction.cpp
  USES restante_core_auth restante_core_metrics)
