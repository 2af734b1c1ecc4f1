restante_library(restante_core_index
  SOURCES blocks.cpp column.cpp commit.cpp commit_protocol.cpp directory_storage.cpp frame.cpp
    merge.cpp object_storage.cpp parts.cpp schema.cpp segment_builder.cpp segment_output.cpp
    segment_reader.cpp snapshot.cpp terms.cpp writer.cpp
  USES restante_core_coord
  HIDES restante_core_wire PkgConfig::zstd)
