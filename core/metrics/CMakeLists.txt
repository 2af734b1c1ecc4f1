restante_library(restante_core_metrics
  SOURCES distribution.cpp metered_store.cpp meters.cpp
  USES restante_io
  HIDES PkgConfig::prometheus)
