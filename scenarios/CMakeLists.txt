restante_library(restante_scenarios
  SUBFOLDERS checks clients fakes harness releases story workloads
  USES restante_sim restante_core_backup restante_core_delivery restante_core_embedded restante_core_mail_files
    restante_core_migrate    restante_core_placement restante_core_server)

# The installed simulator has no fixtures beside it, so it carries those that its scenarios upgrade.
set(unpacked ${CMAKE_CURRENT_BINARY_DIR}/fixtures)
set(packed ${CMAKE_CURRENT_BINARY_DIR}/fixtures.packed)
file(GLOB archives CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/fixtures/*/embedded.tar.xz)
foreach(archive ${archives})
  cmake_path(GET archive PARENT_PATH release)
  cmake_path(GET release FILENAME release)
  file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${unpacked}/${release})
endforeach()
add_custom_command(OUTPUT ${packed} COMMAND pack-fixtures ${unpacked} ${packed} DEPENDS pack-fixtures ${archives})
add_library(restante_old_stores STATIC releases/packed.S)
set_source_files_properties(releases/packed.S PROPERTIES OBJECT_DEPENDS ${packed} COMPILE_DEFINITIONS PACKED="${packed}")
target_link_libraries(restante_scenarios PRIVATE restante_old_stores)
