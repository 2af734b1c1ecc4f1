restante_library(restante_core_index
  USES restante_core_coord
  HIDES restante_core_wire)
