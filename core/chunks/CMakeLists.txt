restante_library(restante_core_chunks
  SOURCES access.cpp address.cpp address_set.cpp chunk.cpp chunk_store.cpp control.cpp control_socket.cpp
    copy_plan.cpp drafts.cpp environments.cpp file_store.cpp keeper.cpp lanes.cpp lmdb_store.cpp migration.cpp
    name_index.cpp progress.cpp quarantine.cpp reserve.cpp shards.cpp survey.cpp timetable.cpp volume_turn.cpp
    peers/commitment.cpp peers/gates.cpp peers/keys.cpp peers/ledger.cpp peers/link.cpp peers/messages.cpp
    peers/node.cpp peers/replicator.cpp peers/responder.cpp peers/roster.cpp peers/visit.cpp
  USES restante_core_codec restante_core_wire
  HIDES blake3 PkgConfig::crypto)
