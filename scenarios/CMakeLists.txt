restante_library(restante_scenarios
  SOURCES accounts.cpp audit.cpp cluster.cpp delivery.cpp embedded_objects.cpp imap_client.cpp ledger.cpp
    lmtp_client.cpp nemesis.cpp scenario.cpp
  USES restante_sim restante_core_embedded restante_core_server)
