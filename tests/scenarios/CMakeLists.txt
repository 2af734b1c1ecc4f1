restante_test(scenarios_test SOURCES cost_test.cpp checks/judges_test.cpp scale_test.cpp session_test.cpp
  USES restante_scenarios)

add_executable(restante-faulty faulty_start.cpp)
set_target_properties(restante-faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(restante-faulty PRIVATE restante_program restante_faults_armed)
target_link_options(restante-faulty PRIVATE -Wl,--wrap=main)

restante_test(real_processes_test SOURCES real_deployment.cpp real_test.cpp USES restante_scenarios restante_real)
set_tests_properties(real_processes_test PROPERTIES COST 120)  # The longest test starts first.
add_dependencies(real_processes_test restante restante-faulty)
target_compile_definitions(real_processes_test PRIVATE
  RESTANTE_PROGRAM="$<TARGET_FILE:restante>" RESTANTE_FAULTY_PROGRAM="$<TARGET_FILE:restante-faulty>")

add_test(NAME simulator_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_simulator.py Simulator)
add_test(NAME simulator_searches_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_simulator.py Searches)
set_tests_properties(simulator_test simulator_searches_test PROPERTIES TIMEOUT 1200 COST 60
  ENVIRONMENT RESTANTE_SIM=$<TARGET_FILE:restante-sim>)
set_tests_properties(simulator_test PROPERTIES LABELS sanitized)
