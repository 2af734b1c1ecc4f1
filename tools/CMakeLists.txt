add_subdirectory(pack-fixtures)
add_subdirectory(restante)
add_subdirectory(restante-sim)
add_subdirectory(benchmarks)
