restante_library(restante_core_access
  SUBFOLDERS login query
  USES restante_core_auth restante_core_mime
  HIDES restante_core_learning restante_core_search restante_core_sieve)
