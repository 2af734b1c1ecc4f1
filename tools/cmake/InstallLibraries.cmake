# The component "libraries": the ports and the simulator, for find_package(Restante).
include(CMakePackageConfigHelpers)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/restante)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Restante)

target_compile_features(restante_options INTERFACE $<INSTALL_INTERFACE:cxx_std_23>)
if(RESTANTE_SANITIZE)
  target_link_options(restante_options INTERFACE "$<INSTALL_INTERFACE:-fsanitize=address$<COMMA>undefined>")
endif()

# Makes restante_NAME known as Restante::NAME, in this build and through the installed file SET.cmake.
function(restante_export set)
  foreach(name ${ARGN})
    add_library(Restante::${name} ALIAS restante_${name})
    set_target_properties(restante_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS restante_${name} EXPORT ${set}
      ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT libraries
      OBJECTS DESTINATION ${CMAKE_INSTALL_LIBDIR}/restante COMPONENT libraries
      INCLUDES DESTINATION ${headers})
  endforeach()
  install(EXPORT ${set} NAMESPACE Restante:: DESTINATION ${package} COMPONENT libraries)
endfunction()

restante_export(RestanteTargets options io faults_armed faults_inert sim)
# Apart, so that the simulator's users need no LMDB, OpenSSL or librados.
restante_export(RestanteRealTargets real)

install(DIRECTORY io faults sim real DESTINATION ${headers} COMPONENT libraries
  FILES_MATCHING PATTERN *.h PATTERN fiber.h EXCLUDE PATTERN stacks.h EXCLUDE)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT libraries)

write_basic_package_version_file(RestanteConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES tools/packaging/RestanteConfig.cmake ${PROJECT_BINARY_DIR}/RestanteConfigVersion.cmake
  DESTINATION ${package} COMPONENT libraries)
