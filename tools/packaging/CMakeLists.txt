# What `cmake --install` installs, and the Debian package that CPack makes of the same files.
include(GNUInstallDirs)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(made ${CMAKE_CURRENT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT
    "Piecefs maintainers <maintainers@users.noreply.piecefs.example>")

add_custom_command(OUTPUT piecefs.1.gz piecefs.bash changelog.gz
  COMMAND ${here}/generate.sh $<TARGET_FILE:piecefs> ${PROJECT_VERSION} ${CPACK_PACKAGE_CONTACT}
  DEPENDS piecefs generate.sh piecefs.1.in ${PROJECT_SOURCE_DIR}/CHANGELOG.md VERBATIM)
add_custom_target(installable ALL DEPENDS piecefs.1.gz piecefs.bash changelog.gz)

install(TARGETS piecefs)
install(FILES ${made}/piecefs.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/piecefs.bash RENAME piecefs
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES alerts.yml DESTINATION ${CMAKE_INSTALL_DATADIR}/piecefs)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
              ${made}/changelog.gz copyright TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES node.conf piecefs.conf DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# The unit names the program's path, and the prefix is known only when installing.
install(CODE "set(template \"${here}/piecefs@.service.in\")")
install(CODE "set(bin \"${CMAKE_INSTALL_BINDIR}\")")
install(CODE [[
  cmake_path(SET prefix "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH prefix NORMALIZE)
  cmake_path(APPEND prefix "${bin}" piecefs OUTPUT_VARIABLE PIECEFS)
  cmake_path(APPEND prefix lib/systemd/system/piecefs@.service OUTPUT_VARIABLE unit)
  configure_file("${template}" "$ENV{DESTDIR}${unit}" NO_SOURCE_PERMISSIONS @ONLY)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")]])

# The package has no maintainer scripts, so an upgrade leaves running mounts alone.
set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "FUSE piece store with built-in garbage collection")
set(CPACK_PACKAGE_DESCRIPTION
"It stores the pieces of Storj storage nodes, OCI layers and backups, and
records when each was uploaded. Given a Bloom filter of the live pieces, it
moves the rest to a trash, from which they can be restored for a week.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_DEPENDS fuse3)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
