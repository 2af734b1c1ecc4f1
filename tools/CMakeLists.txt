add_subdirectory(restante)
