restante_library(restante_core_uploads
  SOURCES expiry.cpp put.cpp shelf.cpp tenant.cpp ticket.cpp uploads.cpp
  USES restante_core_jobs)
