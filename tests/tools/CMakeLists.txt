foreach(tool ceph_cluster checks)
  add_test(NAME ${tool}_test COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_${tool}.py)
  set_tests_properties(${tool}_test PROPERTIES TIMEOUT 300)
endforeach()
