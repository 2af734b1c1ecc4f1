restante_library(restante_real
  SOURCES bus_errors.cpp lmdb_kv.cpp loop.cpp machine.cpp openssl_stream.cpp openssl_tls.cpp
    openssl_tls_client.cpp posix.cpp posix_disk.cpp posix_network.cpp
    posix_programs.cpp queued_store.cpp rados_cluster.cpp rados_connection.cpp rados_keeper.cpp
    rados_operations.cpp rados_store.cpp signals.cpp
    stderr_log.cpp worker_pool.cpp
  USES restante_io Threads::Threads
  HIDES PkgConfig::lmdb PkgConfig::ssl ${RADOS_LIBRARY})
