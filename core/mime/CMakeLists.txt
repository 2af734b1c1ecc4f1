restante_library(restante_core_mime
  SOURCES header.cpp saved_message.cpp substring.cpp
  USES restante_io)
