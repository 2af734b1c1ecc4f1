# All but the choice of faults/, so that a test build can link the same objects to libfiu.
add_library(restante_program OBJECT)
restante_add_folders(restante_program . cli commands config migrate store)
target_compile_definitions(restante_program PRIVATE RESTANTE_VERSION="${PROJECT_VERSION}")
target_link_libraries(restante_program PUBLIC restante_core_server restante_core_delivery restante_core_embedded restante_core_mime
  restante_core_backup restante_core_mail_files restante_core_migrate restante_core_placement restante_core_remote
  restante_real restante_real_databases PkgConfig::toml)

add_executable(restante)
target_link_libraries(restante PRIVATE restante_program restante_faults_inert)
