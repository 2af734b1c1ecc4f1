restante_library(restante_core_remote
  USES restante_core_transfer
  HIDES restante_core_mime restante_core_wire)
