add_library(restante_fuzz_targets STATIC console.cpp index_files.cpp mail_files.cpp old_site.cpp parsers.cpp records.cpp
  scripts.cpp sessions.cpp stored_files.cpp submissions.cpp tokens.cpp users.cpp)
set_target_properties(restante_fuzz_targets PROPERTIES UNITY_BUILD ${RESTANTE_UNITY})
target_link_libraries(restante_fuzz_targets PUBLIC restante_core_server restante_core_admin restante_core_imap restante_core_mime
  restante_core_backup restante_core_embedded restante_core_mail_files restante_core_migrate restante_sim)

restante_test(fuzz_seeds_test SANITIZED SOURCES seeds_test.cpp USES restante_fuzz_targets)
target_compile_definitions(fuzz_seeds_test PRIVATE RESTANTE_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")

# Every build compiles the entry point; only libFuzzer gives it a main().
add_library(restante_fuzz_entry OBJECT entry.cpp)
target_link_libraries(restante_fuzz_entry PUBLIC restante_fuzz_targets)
if(RESTANTE_FUZZ)
  add_executable(restante-fuzz)
  target_link_libraries(restante-fuzz PRIVATE restante_fuzz_entry)
  target_link_options(restante-fuzz PRIVATE -fsanitize=fuzzer)
endif()
