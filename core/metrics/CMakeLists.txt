restante_library(restante_core_metrics
  USES restante_io
  HIDES PkgConfig::prometheus)
