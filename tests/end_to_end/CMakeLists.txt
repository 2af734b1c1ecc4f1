foreach(area commands configuration failures imap lmtp repair round_trip)
  add_test(NAME end_to_end_${area} COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${area}.py)
  set_tests_properties(end_to_end_${area} PROPERTIES TIMEOUT 600 ENVIRONMENT RESTANTE=$<TARGET_FILE:restante>)
endforeach()
