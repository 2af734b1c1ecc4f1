add_executable(restante command_line.cpp config_file.cpp deliver.cpp main.cpp serve.cpp store.cpp user.cpp)
target_compile_definitions(restante PRIVATE RESTANTE_VERSION="${PROJECT_VERSION}")
target_link_libraries(restante PRIVATE restante_core_server restante_core_embedded restante_core_mime
  restante_real restante_faults_inert PkgConfig::toml)
# These two spend their time in the compiler, not in the program.
set_source_files_properties(command_line.cpp config_file.cpp PROPERTIES COMPILE_OPTIONS -O0)
