add_executable(restante-sim)
restante_add_folders(restante-sim .)
target_link_libraries(restante-sim PRIVATE restante_scenarios)
