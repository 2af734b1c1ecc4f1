restante_library(restante_core_pop3
  USES restante_core_access)
