restante_library(restante_core_mail
  SUBFOLDERS account blob changes format history mailbox pack removed sharing write
  USES restante_core_coord restante_core_wire
  HIDES restante_core_chunks restante_core_mime PkgConfig::icu)
