restante_library(restante_core_mime
  USES restante_core_codec restante_core_wire
  HIDES PkgConfig::crypto PkgConfig::gumbo PkgConfig::icu)
# Every byte of text passes through its loops, which -O2 does not vectorise.
target_compile_options(restante_core_mime PRIVATE $<$<CONFIG:Release>:-O3>)
