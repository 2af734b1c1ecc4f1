restante_library(restante_core_submissions
  USES restante_core_jobs
  HIDES restante_core_mime restante_core_wire)
