restante_library(restante_core_coord
  USES restante_core_codec)
