find_package(GTest REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

# What `tools/test --sanitize` builds. It runs the tests with the label "sanitized".
add_custom_target(sanitized_tests)
add_dependencies(sanitized_tests restante-sim)

# restante_test(NAME [SANITIZED] SOURCES file... [USES target...])
# Makes the program and the CTest test NAME. Its files are one translation unit.
function(restante_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SANITIZED" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
    UNITY_BUILD ${RESTANTE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O0>)
  target_link_libraries(${name} PRIVATE restante_options ${arg_USES} GTest::gmock_main ${RAPIDCHECK_LIBRARY})
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
  if(arg_SANITIZED)
    add_dependencies(sanitized_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS sanitized)
  endif()
endfunction()

# clang-tidy looks for its settings beside a translation unit, and those of a unity build are in here.
configure_file(.clang-tidy .clang-tidy COPYONLY)

add_subdirectory(io)
add_subdirectory(sim)
add_subdirectory(real)
add_subdirectory(contracts)
add_subdirectory(core)
add_subdirectory(fuzz)
add_subdirectory(scenarios)
add_subdirectory(end_to_end)
add_subdirectory(tools)
