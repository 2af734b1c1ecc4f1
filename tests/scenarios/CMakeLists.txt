restante_test(scenarios_test SOURCES cost_test.cpp ledger_test.cpp USES restante_scenarios)

add_test(NAME simulator_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_simulator.py)
set_tests_properties(simulator_test PROPERTIES TIMEOUT 600 ENVIRONMENT RESTANTE_SIM=$<TARGET_FILE:restante-sim>)
