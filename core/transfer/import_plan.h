#pragma once

#include "core/transfer/import_journal.h"
#include "core/transfer/matching.h"

namespace restante::transfer {

// What has changed in a source's folder since the imports that a journal remembers.
struct ImportPlan {
  // Here, with no entry in the journal or one that no longer holds.
  struct Outdated {
    static auto fields(auto& self) { return std::tie(self.message, self.flags_before); }

    Matched message;
    // In the source, at the last import. If that was from elsewhere, at the last from each such place, since
    // nothing tells their order.
    std::vector<mail::Flags> flags_before;
  };
  using Departed = std::pair<mail::BlobId, ImportJournal::Entry>;  // Still here, and no longer in the source.

  Spool<Listed> wanted;
  Spool<Outdated> outdated;
  Spool<Departed> departed;
  // Entries to write first: another message is about to take their keys, or theirs to return with other
  // flags.
  Spool<Departed> first;
  Spool<mail::BlobId> superseded;  // Keys to erase, once `outdated` has recorded the new ones.
  std::uint64_t present = 0;
  std::uint64_t removed_here = 0;  // And so not wanted.
  std::uint64_t untraced = 0;      // Removed here too, and the source lists no such key.
};

// With those of `flags_before` that differ from the source's as unsettled.
ImportJournal::Entry entry_for(const Matched& message, std::uint32_t origin,
                               std::span<const mail::Flags> flags_before = {});

// Changes nothing.
Result<ImportPlan> plan_import(const FolderListing& listing, const Match& match, ImportJournal& journal,
                               std::uint32_t origin, bool brings_back);

}  // namespace restante::transfer
