restante_library(restante_io
  SOURCES disk.cpp fiber.cpp network.cpp object_signals.cpp object_store.cpp random.cpp result.cpp
          scheduler.cpp stream_reader.cpp sync.cpp task_group.cpp wait_queue.cpp
  HIDES Boost::context)
