# Logic leaves the functions of faults.h undefined; each program links one of these two.
add_library(restante_faults_inert OBJECT inert.cpp)
target_link_libraries(restante_faults_inert PUBLIC restante_options)

add_library(restante_faults_armed STATIC armed.cpp)
target_link_libraries(restante_faults_armed PUBLIC restante_options PRIVATE PkgConfig::fiu)
target_compile_definitions(restante_faults_armed PRIVATE FIU_ENABLE)
