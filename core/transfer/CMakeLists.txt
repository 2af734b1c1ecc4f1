restante_library(restante_core_transfer
  USES restante_core_mail restante_core_chunks)

add_subdirectory(backup)
add_subdirectory(files)
add_subdirectory(remote)
