restante_library(restante_core_learning
  USES restante_core_jobs)
