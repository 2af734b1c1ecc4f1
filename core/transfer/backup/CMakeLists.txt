restante_library(restante_core_backup
  SOURCES account_copy.cpp backup.cpp damaged_mail.cpp mailbox_copy.cpp public_folders.cpp repository.cpp
    restore.cpp settings_restore.cpp snapshot_source.cpp upkeep.cpp
  USES restante_core_transfer)
