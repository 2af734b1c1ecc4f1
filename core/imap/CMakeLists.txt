restante_library(restante_core_imap
  SUBFOLDERS commands fetch notify search session
  USES restante_core_access restante_core_metrics)
