add_test(NAME checks_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_checks.py)
set_tests_properties(checks_test PROPERTIES TIMEOUT 120)
