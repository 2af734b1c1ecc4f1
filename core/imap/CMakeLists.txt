restante_library(restante_core_imap
  SOURCES acl.cpp append.cpp catalog.cpp connection_commands.cpp conversation.cpp copy.cpp descriptions.cpp
    expunge.cpp fetch.cpp fetch_items.cpp list.cpp listing.cpp login.cpp mailboxes.cpp metadata.cpp naming.cpp
    notifier.cpp notify_request.cpp numbering.cpp quota.cpp roll.cpp search.cpp search_query.cpp section.cpp
    select.cpp selection.cpp service.cpp session.cpp sort.cpp status.cpp store.cpp structure.cpp syntax.cpp
    text_keys.cpp threads.cpp url.cpp vigil.cpp
  USES restante_core_auth restante_core_metrics
  HIDES restante_core_learning restante_core_mime restante_core_search)
