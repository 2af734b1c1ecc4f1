# find_package(Restante) gives Restante::io, Restante::sim, Restante::faults_armed and Restante::faults_inert.
# The component "real" adds Restante::real.
include(CMakeFindDependencyMacro)
find_dependency(Boost COMPONENTS context)
find_dependency(fmt)
find_dependency(Threads)
find_dependency(PkgConfig)

# A macro, so that return() leaves this file.
macro(restante_find_module name module)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  if(NOT ${name}_FOUND)
    set(Restante_FOUND FALSE)
    set(Restante_NOT_FOUND_MESSAGE "pkg-config does not find ${module}")
    return()
  endif()
endmacro()

restante_find_module(fiu libfiu)
include("${CMAKE_CURRENT_LIST_DIR}/RestanteTargets.cmake")

foreach(restante_component IN LISTS Restante_FIND_COMPONENTS)
  if(restante_component STREQUAL "real")
    restante_find_module(lmdb lmdb)
    restante_find_module(ssl openssl)
    include("${CMAKE_CURRENT_LIST_DIR}/RestanteRealTargets.cmake")
    set(Restante_real_FOUND TRUE)
  elseif(Restante_FIND_REQUIRED_${restante_component})
    set(Restante_FOUND FALSE)
    set(Restante_NOT_FOUND_MESSAGE "there is no component ${restante_component}; the only one is real")
  endif()
endforeach()
