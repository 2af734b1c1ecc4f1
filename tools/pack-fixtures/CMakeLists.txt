add_executable(pack-fixtures main.cpp)
set_target_properties(pack-fixtures PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pack-fixtures PRIVATE restante_core_codec PkgConfig::lmdb)
