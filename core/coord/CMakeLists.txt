restante_library(restante_core_coord
  SOURCES guarded_object.cpp guarded_objects.cpp sorted_index.cpp whole_read.cpp
  USES restante_core_codec)
