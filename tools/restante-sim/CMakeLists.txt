add_executable(restante-sim)
restante_add_folders(restante-sim .)
target_link_libraries(restante-sim PRIVATE restante_scenarios)

# It makes a sweep a sixth faster. The sanitizers need their own allocator.
if(NOT (RESTANTE_SANITIZE OR RESTANTE_RACES OR RESTANTE_FUZZ))
  find_library(MIMALLOC_LIBRARY mimalloc REQUIRED)
  target_link_libraries(restante-sim PRIVATE ${MIMALLOC_LIBRARY})
endif()
