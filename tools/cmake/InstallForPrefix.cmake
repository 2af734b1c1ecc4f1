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
set(BACKUP_CONFIG "${SYSCONFDIR}/restante/backup.conf")

foreach(name restante.toml backup.conf)
  if(EXISTS "$ENV{DESTDIR}${SYSCONFDIR}/restante/${name}")
    message(STATUS "Keeping: $ENV{DESTDIR}${SYSCONFDIR}/restante/${name}")
  else()
    file(INSTALL "${packaging}/${name}" DESTINATION "${SYSCONFDIR}/restante")
  endif()
endforeach()

foreach(folder filter.d jail.d)
  file(INSTALL "${packaging}/fail2ban/${folder}/restante.conf" DESTINATION "${SYSCONFDIR}/fail2ban/${folder}")
endforeach()

# Not in the build directory, where an installation by root would leave files that its owner cannot replace.
execute_process(COMMAND mktemp -d
  OUTPUT_VARIABLE scratch OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
foreach(unit restante.service restante-backup.service)
  configure_file("${packaging}/${unit}.in" "${scratch}/${unit}" @ONLY)
endforeach()
execute_process(COMMAND python3 -B "${packaging}/man/write_pages.py" --programs "${programs}"
  --version ${version} --config "${CONFIG}" --docdir "${DOCDIR}" "${scratch}" COMMAND_ERROR_IS_FATAL ANY)

# file(INSTALL) passes over a file whose time is within a second of the new one's.
set(ENV{CMAKE_INSTALL_ALWAYS} 1)
file(INSTALL "${scratch}/restante.service" "${scratch}/restante-backup.service"
  "${packaging}/restante-backup.timer" DESTINATION "${prefix}/lib/systemd/system")
file(INSTALL "${scratch}/restante.1" "${scratch}/restante-sim.1" DESTINATION "${MANDIR}/man1")
file(INSTALL "${scratch}/restante.toml.5" DESTINATION "${MANDIR}/man5")
file(REMOVE_RECURSE "${scratch}")
