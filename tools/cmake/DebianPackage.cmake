# What CPack needs to make a .deb of the component "programs".
set(debian ${PROJECT_SOURCE_DIR}/tools/packaging/debian)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} programs /)
# With DESTDIR, the unit and the man pages name /usr and not the staging directory.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${debian}/tidy_tree.cmake)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "mail store: LMTP in, IMAP out, on one machine or on Ceph")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Restante takes mail from an MTA over LMTP, and serves and searches it over
IMAP. It runs embedded on one machine, or as stateless servers on Ceph RADOS.
The package also holds its fault simulator, restante-sim.")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER unspecified)  # dpkg wants the field, and the project names nobody.
set(CPACK_DEBIAN_PACKAGE_SECTION mail)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)  # For the relay of delayed submissions.
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${debian}/conffiles ${debian}/postinst ${debian}/prerm ${debian}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
