restante_library(restante_core_transfer
  SOURCES account_hold.cpp bookmarks.cpp digest.cpp folders.cpp import.cpp import_plan.cpp intake.cpp
    ledger.cpp matching.cpp scratch.cpp second_keys.cpp stored_messages.cpp verify.cpp
  USES restante_core_mail restante_core_chunks)

add_subdirectory(backup)
add_subdirectory(files)
add_subdirectory(remote)
