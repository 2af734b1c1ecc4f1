restante_library(restante_core_undo
  USES restante_core_search
  HIDES restante_core_chunks restante_core_mime)
