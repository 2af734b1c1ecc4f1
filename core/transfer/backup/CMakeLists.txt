restante_library(restante_core_backup
  USES restante_core_transfer
  HIDES restante_core_repair)
