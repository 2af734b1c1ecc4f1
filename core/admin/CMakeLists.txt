restante_library(restante_core_admin
  SOURCES session.cpp
  USES restante_core_wire)
