#pragma once

#include "core/transfer/backup/marks.h"
#include "core/transfer/backup/pack_shelf.h"

namespace restante::transfer {

// Leaves in the packs just the chunks that are `needed`, each once, and returns how many others it has
// removed. A pack stays as it is if it may have the last trace of a chunk that cannot be read. That is
// Errc::corrupt, once all else is done.
//
//   After      Durable                               A reader finds  Who cleans up
//   1 remove   no pack without a needed chunk        the others      the next prune
//   2 copy     and a pack with what some still hold  either copy     the same
//   3 remove   and those are gone                    the new pack    nobody
Result<std::uint64_t> prune_packs(PackShelf& shelf, chunks::FileStore& files, const Marks& needed);

}  // namespace restante::transfer
