restante_library(restante_core_jobs
  USES restante_core_repair restante_core_search
  HIDES restante_core_chunks restante_core_mime)

add_subdirectory(learning)
add_subdirectory(submissions)
add_subdirectory(uploads)
