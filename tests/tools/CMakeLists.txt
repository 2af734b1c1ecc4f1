foreach(tool ceph_cluster checks docs)
  add_test(NAME ${tool}_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_${tool}.py)
  set_tests_properties(${tool}_test PROPERTIES TIMEOUT 300)
endforeach()

add_test(NAME real_faults_test COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_real_faults.py)
set_tests_properties(real_faults_test PROPERTIES TIMEOUT 300 ENVIRONMENT RESTANTE=$<TARGET_FILE:restante>)

foreach(part install cmake_package debian_package)
  add_test(NAME ${part}_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
  # They share the build's install manifests.
  set_tests_properties(${part}_test PROPERTIES TIMEOUT 600 RESOURCE_LOCK install_manifest
    ENVIRONMENT "RESTANTE_BUILD=${PROJECT_BINARY_DIR};RESTANTE_SANITIZE=$<BOOL:${RESTANTE_SANITIZE}>")
endforeach()
