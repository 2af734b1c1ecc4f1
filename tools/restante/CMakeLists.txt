# All but the choice of faults/, so that a test build can link the same objects to libfiu.
add_library(restante_program OBJECT
  admin_commands.cpp admin_socket.cpp api_client.cpp backup.cpp backup_list.cpp ceph_store.cpp
  chunk_commands.cpp chunks.cpp command_line.cpp config_file.cpp deliver.cpp import_export.cpp index_files.cpp
  job_commands.cpp jobs.cpp learning_commands.cpp main.cpp scrub.cpp search.cpp serve.cpp store.cpp
  store_facts.cpp submission_commands.cpp system.cpp system_commands.cpp terminal.cpp transfer_commands.cpp
  transfer_report.cpp user.cpp)
target_compile_definitions(restante_program PRIVATE RESTANTE_VERSION="${PROJECT_VERSION}")
target_link_libraries(restante_program PUBLIC restante_core_server restante_core_embedded restante_core_mime
  restante_core_backup restante_core_mail_files restante_core_placement restante_core_remote
  restante_real PkgConfig::toml)

add_executable(restante)
target_link_libraries(restante PRIVATE restante_program restante_faults_inert)
