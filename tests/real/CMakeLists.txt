restante_test(real_test SANITIZED
  SOURCES lmdb_kv_test.cpp loop_test.cpp posix_batch_test.cpp posix_network_test.cpp rados_cluster_test.cpp rados_store_test.cpp
    memory_limit_test.cpp stderr_log_test.cpp
  USES restante_real)
