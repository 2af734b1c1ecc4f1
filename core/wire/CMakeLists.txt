restante_library(restante_core_wire
  SOURCES acceptor.cpp connection.cpp dates.cpp http.cpp imap_reader.cpp imap_text.cpp sequence_set.cpp smtp.cpp
  USES restante_io)
