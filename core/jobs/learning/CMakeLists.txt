restante_library(restante_core_learning
  SOURCES claims.cpp job.cpp queue.cpp rules.cpp tenant.cpp transfer.cpp worker.cpp
  USES restante_core_jobs)
