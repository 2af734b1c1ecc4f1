restante_library(restante_core_codec
  SOURCES bytes.cpp record.cpp
  USES restante_io
  HIDES PkgConfig::isal)
