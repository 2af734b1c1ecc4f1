restante_library(restante_core_coord
  SOURCES byte_cache.cpp due_queue.cpp guarded_object.cpp guarded_objects.cpp hint_index.cpp lease.cpp removal.cpp
    sorted_index.cpp watch_hub.cpp whole_read.cpp
  USES restante_core_codec)
