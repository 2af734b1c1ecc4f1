restante_library(restante_core_mime
  SOURCES addresses.cpp binary_encoder.cpp charset.cpp header.cpp html.cpp parameters.cpp parser.cpp part.cpp
    saved_message.cpp signatures.cpp subject.cpp substring.cpp summary.cpp text.cpp tokens.cpp transfer_encoding.cpp
    words.cpp
  USES restante_core_codec restante_core_wire
  HIDES PkgConfig::crypto PkgConfig::gmime PkgConfig::gumbo PkgConfig::icu)
