restante_test(io_test SANITIZED
  SOURCES network_test.cpp random_test.cpp scheduler_test.cpp stream_reader_test.cpp sync_test.cpp
          task_group_test.cpp
  USES restante_sim)
