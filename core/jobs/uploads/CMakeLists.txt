restante_library(restante_core_uploads
  USES restante_core_jobs)
