# The component "programs": all that an operator needs, and all that the Debian package holds.
set(packaging ${PROJECT_SOURCE_DIR}/tools/packaging)

install(TARGETS restante restante-sim COMPONENT programs)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT programs)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT programs)
install(FILES ${packaging}/restante.toml DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples COMPONENT programs)
install(FILES ${packaging}/prometheus-alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/restante COMPONENT programs)

# Bash loads a completion by the name of its command.
foreach(program restante restante-sim)
  install(FILES ${packaging}/completion/restante.bash RENAME ${program}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions COMPONENT programs)
endforeach()
# Debian's zsh looks in the first under /usr, and in the second under /usr/local.
foreach(folder vendor-completions site-functions)
  install(FILES ${packaging}/completion/restante.zsh RENAME _restante
    DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder} COMPONENT programs)
endforeach()

install(CODE "
  set(packaging [[${packaging}]])
  set(programs [[$<TARGET_FILE_DIR:restante>]])
  set(version ${PROJECT_VERSION})
  set(CMAKE_INSTALL_BINDIR [[${CMAKE_INSTALL_BINDIR}]])
  set(CMAKE_INSTALL_DOCDIR [[${CMAKE_INSTALL_DOCDIR}]])
  set(CMAKE_INSTALL_MANDIR [[${CMAKE_INSTALL_MANDIR}]])
  set(CMAKE_INSTALL_SYSCONFDIR [[${CMAKE_INSTALL_SYSCONFDIR}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/InstallForPrefix.cmake]])"
  COMPONENT programs)
