restante_library(restante_sim
  SOURCES disk.cpp file_system.cpp host.cpp kv.cpp network.cpp observed_store.cpp process.cpp rados.cpp
          rados_client.cpp sites.cpp trace.cpp world.cpp
  USES restante_io restante_faults_armed)
