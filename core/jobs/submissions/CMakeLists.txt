restante_library(restante_core_submissions
  USES restante_core_jobs restante_core_mime
  HIDES restante_core_wire)
