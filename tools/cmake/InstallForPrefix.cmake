# Installs the files that name the prefix or depend on it. This runs during the installation, since
# `cmake --install --prefix` chooses the prefix only then. InstallPrograms.cmake sets the variables.
cmake_policy(VERSION 3.25)

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
if(prefix STREQUAL "/usr" AND CMAKE_INSTALL_SYSCONFDIR STREQUAL "etc")
  set(CMAKE_INSTALL_SYSCONFDIR /etc)
endif()
foreach(kind BINDIR DOCDIR MANDIR SYSCONFDIR)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_${kind} BASE_DIRECTORY "${prefix}" OUTPUT_VARIABLE ${kind})
endforeach()
set(CONFIG "${SYSCONFDIR}/restante/restante.toml")

if(EXISTS "$ENV{DESTDIR}${CONFIG}")
  message(STATUS "Keeping: $ENV{DESTDIR}${CONFIG}")
else()
  file(INSTALL "${packaging}/restante.toml" DESTINATION "${SYSCONFDIR}/restante")
endif()

# Not in the build directory, where an installation by root would leave files that its owner cannot replace.
execute_process(COMMAND mktemp -d
  OUTPUT_VARIABLE scratch OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
configure_file("${packaging}/restante.service.in" "${scratch}/restante.service" @ONLY)
execute_process(COMMAND python3 -B "${packaging}/man/write_pages.py" --programs "${programs}"
  --version ${version} --config "${CONFIG}" --docdir "${DOCDIR}" "${scratch}" COMMAND_ERROR_IS_FATAL ANY)

# file(INSTALL) passes over a file whose time is within a second of the new one's.
set(ENV{CMAKE_INSTALL_ALWAYS} 1)
file(INSTALL "${scratch}/restante.service" DESTINATION "${prefix}/lib/systemd/system")
file(INSTALL "${scratch}/restante.1" "${scratch}/restante-sim.1" DESTINATION "${MANDIR}/man1")
file(INSTALL "${scratch}/restante.toml.5" DESTINATION "${MANDIR}/man5")
file(REMOVE_RECURSE "${scratch}")
