restante_library(restante_core_transfer
  SOURCES digest.cpp
  USES restante_core_mail restante_core_chunks
  HIDES restante_core_mime)
