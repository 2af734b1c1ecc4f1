add_executable(restante-sim commands.cpp enumerate.cpp main.cpp mutate.cpp run.cpp run_pool.cpp shrink.cpp
  sweep.cpp timeline.cpp)
target_link_libraries(restante-sim PRIVATE restante_scenarios)
