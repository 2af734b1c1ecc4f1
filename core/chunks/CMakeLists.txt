restante_library(restante_core_chunks
  SOURCES address.cpp file_store.cpp
  USES restante_core_codec
  HIDES blake3)
