restante_library(restante_core_mail
  SOURCES account.cpp account_name.cpp blob.cpp context.cpp directory.cpp flag_change.cpp flags.cpp fold.cpp
    mailbox.cpp mailbox_change.cpp mailbox_view.cpp recovery.cpp upload.cpp
  USES restante_core_coord restante_core_wire
  HIDES restante_core_chunks PkgConfig::icu)
