restante_library(restante_core_mime
  USES restante_core_codec restante_core_wire
  HIDES PkgConfig::crypto PkgConfig::gumbo PkgConfig::icu)
