restante_library(restante_core_managesieve
  USES restante_core_access
  HIDES restante_core_sieve)
