restante_library(restante_core_mail
  SOURCES account.cpp account_name.cpp annotations.cpp blob.cpp change_log.cpp context.cpp copy.cpp
    destruction.cpp directory.cpp expunge.cpp flag_change.cpp flags.cpp fold.cpp front_end_index.cpp
    holders.cpp intents.cpp kicks.cpp locator.cpp mailbox.cpp mailbox_change.cpp mailbox_edit.cpp
    mailbox_name.cpp mailbox_records.cpp mailbox_view.cpp recovery.cpp registry.cpp rights.cpp
    seen_marks.cpp sequel.cpp settings.cpp shards.cpp sharing.cpp standstill.cpp tail.cpp uid_set.cpp
    uid_validity.cpp upload.cpp
  USES restante_core_coord restante_core_wire
  HIDES restante_core_chunks restante_core_mime PkgConfig::icu)
