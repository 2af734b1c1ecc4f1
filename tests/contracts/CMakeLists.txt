restante_test(object_store_contract_test SANITIZED
  SOURCES object_store_backends.cpp object_store_machine_test.cpp object_store_model.cpp object_store_test.cpp
  USES restante_core_embedded restante_sim restante_real)
restante_test(ports_contract_test SANITIZED
  SOURCES disk_test.cpp kv_test.cpp network_test.cpp programs_test.cpp sides.cpp
  USES restante_sim restante_real)
