restante_library(restante_core_placement
  SOURCES check.cpp cleanup.cpp contents.cpp fence.cpp mark.cpp move.cpp place.cpp placed_store.cpp tool_lease.cpp
    verify.cpp
  USES restante_core_chunks restante_core_coord)
