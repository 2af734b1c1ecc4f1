add_executable(restante-chunk-bench chunks.cpp)
target_link_libraries(restante-chunk-bench PRIVATE restante_core_chunks restante_real restante_faults_inert)
