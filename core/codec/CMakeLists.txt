restante_library(restante_core_codec
  USES restante_io
  HIDES PkgConfig::isal PkgConfig::zstd)
