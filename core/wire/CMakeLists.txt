restante_library(restante_core_wire
  USES restante_core_codec
  HIDES Boost::headers PkgConfig::icu PkgConfig::zlib)
target_compile_definitions(restante_core_wire PRIVATE ZLIB_CONST)
