restante_library(restante_core_wire
  SOURCES acceptor.cpp connection.cpp dates.cpp deflate.cpp frame.cpp http.cpp imap_reader.cpp imap_text.cpp
    proxy.cpp resumed_stream.cpp rfc3339.cpp sequence_set.cpp smtp.cpp
  USES restante_core_codec
  HIDES Boost::headers PkgConfig::icu PkgConfig::zlib)
target_compile_definitions(restante_core_wire PRIVATE ZLIB_CONST)
