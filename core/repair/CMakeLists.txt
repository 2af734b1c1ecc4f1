restante_library(restante_core_repair
  SUBFOLDERS salvage
  USES restante_core_mail
  HIDES restante_core_search)
