restante_library(restante_real
  USES restante_io Threads::Threads
  HIDES PkgConfig::lmdb PkgConfig::ssl ${RADOS_LIBRARY})
add_subdirectory(databases)
