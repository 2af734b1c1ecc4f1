restante_library(restante_core_jobs
  SOURCES alarm.cpp records.cpp
  USES restante_core_repair restante_core_search)
