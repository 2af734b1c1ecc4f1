restante_test(sim_test SANITIZED
  SOURCES disk_test.cpp file_system_test.cpp kv_test.cpp network_test.cpp process_test.cpp
          rados_client_test.cpp sites_test.cpp world_test.cpp
  USES restante_sim)
