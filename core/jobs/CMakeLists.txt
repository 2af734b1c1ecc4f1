restante_library(restante_core_jobs
  SOURCES alarm.cpp attempt.cpp board.cpp job.cpp plan.cpp queue_worker.cpp records.cpp runner.cpp
    upkeep.cpp work.cpp
  USES restante_core_repair restante_core_search
  HIDES restante_core_chunks restante_core_mime)

add_subdirectory(learning)
add_subdirectory(submissions)
add_subdirectory(uploads)
