cmake_minimum_required(VERSION 3.25)
project(power_cuts LANGUAGES CXX)

if(NOT TARGET Restante::sim)  # Restante's own build has it already.
  find_package(Restante 0.1 REQUIRED)
endif()

add_executable(power_cuts power_cuts.cpp)
target_link_libraries(power_cuts PRIVATE Restante::sim)
