set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Line tables are enough for a stack trace and compile much faster than full debug information.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
# The little that -Og inlines leaves the sanitizers half the code, so it compiles no slower than -O0.
set(CMAKE_CXX_FLAGS_DEBUG "-Og -g1 -D_GLIBCXX_ASSERTIONS")
set(CMAKE_CXX_FLAGS_QUICK "-O1 -w")  # Warnings are the business of the other two.

# A unit names its files by absolute paths, which are not to end up in the programs.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)

find_program(CCACHE ccache)
if(CCACHE)
  # With relative paths in the key, every checkout on a machine shares one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

if(RESTANTE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

if(RESTANTE_RACES)
  add_compile_options(-fsanitize=thread)
  # Else Ceph's libraries call our instrumented copies of std::string and the like, and seem to race in them.
  add_link_options(-fsanitize=thread LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/no_exports.map)
endif()

if(RESTANTE_FUZZ)
  # The fibers look for the macro, which only g++ defines. Warnings are the business of the other builds.
  add_compile_options(-fsanitize=address,fuzzer-no-link -D__SANITIZE_ADDRESS__ -O1 -w)
  add_link_options(-fsanitize=address)
endif()

add_library(restante_options INTERFACE)
target_include_directories(restante_options INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(restante_options INTERFACE fmt::fmt)
set(warnings
  -Wall -Wextra -Wconversion -Wshadow -Wnon-virtual-dtor -Werror
  -Wno-missing-field-initializers  # Designated initializers leave fields at their defaults on purpose.
  -Wno-restrict)                   # g++ 12 reports it falsely inside std::string (GCC bug 105329).
target_compile_options(restante_options INTERFACE
  "$<BUILD_INTERFACE:${warnings}>"  # Those who use the installed libraries choose their own.
  -fstack-clash-protection          # A large frame must not step over a fiber's guard page.
  -fstack-protector-strong)

# Adds the .cpp files of each folder to the target. Headers take most of the time to compile and to lint, so
# the files of a folder are one translation unit, and their private names must differ.
function(restante_add_folders target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RESTANTE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(folder ${ARGN})
    get_filename_component(folder ${folder} ABSOLUTE)
    get_filename_component(unit ${folder} NAME)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()

# restante_library(NAME [SUBFOLDERS folder...] [USES target...] [HIDES target...]) of the current folder.
# USES are part of the library's headers, HIDES only of its sources.
function(restante_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SUBFOLDERS;USES;HIDES")
  add_library(${name} STATIC)
  restante_add_folders(${name} . ${arg_SUBFOLDERS})
  target_link_libraries(${name} PUBLIC restante_options ${arg_USES} PRIVATE ${arg_HIDES})
endfunction()
