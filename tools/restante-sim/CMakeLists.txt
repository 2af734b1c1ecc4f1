add_executable(restante-sim main.cpp run.cpp run_pool.cpp sweep.cpp)
target_link_libraries(restante-sim PRIVATE restante_scenarios)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
