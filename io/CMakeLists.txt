restante_library(restante_io
  SOURCES disk.cpp doorbell.cpp fiber.cpp ip_address.cpp network.cpp object_signals.cpp object_store.cpp
    random.cpp result.cpp scheduler.cpp shared_counts.cpp stream_reader.cpp sync.cpp task_group.cpp
    thread_lock.cpp wait_queue.cpp
  USES Threads::Threads
  HIDES Boost::context)
