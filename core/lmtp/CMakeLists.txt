restante_library(restante_core_lmtp
  USES restante_core_delivery)
