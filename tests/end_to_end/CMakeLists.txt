foreach(area commands configuration connections extensions failures imap index lmtp login messages news repair
    round_trip search sharing tls)
  add_test(NAME end_to_end_${area} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${area}.py)
  set_tests_properties(end_to_end_${area} PROPERTIES TIMEOUT 600 ENVIRONMENT RESTANTE=$<TARGET_FILE:restante>)
endforeach()
