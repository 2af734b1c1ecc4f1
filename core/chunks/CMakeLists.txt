restante_library(restante_core_chunks
  SUBFOLDERS peers
  USES restante_core_codec restante_core_wire
  HIDES blake3 PkgConfig::crypto)
