restante_library(restante_core_embedded
  SOURCES access.cpp embedded_store.cpp payloads.cpp socket_client.cpp socket_protocol.cpp socket_server.cpp
    staged_kv.cpp
  USES restante_core_chunks restante_core_wire)
