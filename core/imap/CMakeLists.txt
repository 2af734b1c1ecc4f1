restante_library(restante_core_imap
  SOURCES append.cpp copy.cpp expunge.cpp fetch.cpp fetch_items.cpp list.cpp login.cpp mailboxes.cpp
    numbering.cpp search.cpp search_query.cpp select.cpp selection.cpp session.cpp status.cpp store.cpp syntax.cpp
  USES restante_core_auth
  HIDES restante_core_mime)
