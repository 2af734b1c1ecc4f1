restante_library(restante_core_remote
  SOURCES bodies.cpp client.cpp fetched.cpp folders.cpp imap_source.cpp listing.cpp login.cpp response.cpp
    session.cpp url.cpp
  USES restante_core_transfer
  HIDES restante_core_mime restante_core_wire)
