add_subdirectory(restante)
add_subdirectory(restante-sim)
add_subdirectory(benchmarks)
