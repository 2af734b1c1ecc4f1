restante_library(restante_core_repair
  USES restante_core_mail)
