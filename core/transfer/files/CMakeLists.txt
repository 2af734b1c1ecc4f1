restante_library(restante_core_mail_files
  SOURCES export.cpp file_cursor.cpp file_source.cpp folder_files.cpp folder_writer.cpp from_line.cpp
    maildir_names.cpp maildir_reader.cpp maildir_writer.cpp mbox_fields.cpp mbox_reader.cpp mbox_writer.cpp
    message_scan.cpp names.cpp
  USES restante_core_transfer
  HIDES restante_core_mime)
