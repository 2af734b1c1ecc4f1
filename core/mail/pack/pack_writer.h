#pragma once

#include "core/mail/pack/packed_page.h"

namespace restante::mail {

// Writes one pack of a holder page. All steps are deferred.
//
//   After       Durable                                A reader finds       Who cleans up
//   1 announce  the draft's id                         the old objects      the next packer, which abandons
//   it 2 write     and the pack                           the same             the same 3 switch    new
//   places, for what is still alive    the pack             the next packer, from step 4 4 remove    no loose
//   objects, and no old packs     the same             the same 5 forget    nothing of those in the page the
//   same             nobody
//
// A page has one draft, and step 3 needs it to be its own. So a packer that has been overtaken places
// nothing.
//   Errc::busy  A rival is at work, or has taken over.
class PackWriter : Pinned {
 public:
  // Unless it `takes_over`, it leaves a rival's draft alone while that is young.
  PackWriter(Context& context, const AccountId& account, std::uint32_t page, bool takes_over)
      : context_(context), account_(account), page_(page), takes_over_(takes_over) {}

  struct Outcome {
    std::uint64_t moved = 0;
    std::uint64_t unreadable = 0;  // They stay where they are.
  };

  Result<Outcome> pack_loose(std::span<const BlobLabel> blobs, bool is_quick);
  // Moves what lives in those packs into a new one.
  Result<Outcome> rewrite(std::span<const PackRecord> sources, bool is_quick);
  // What a dead packer has left, given the page's work as it was just now.
  Result<void> clean_up(const PackWork& work);

 private:
  using Gather = std::function<Result<void>(std::vector<PackEntry>&)>;

  bool is_left_alone(const PackWork& work) const;
  Result<Outcome> write(const std::set<BlobId>& joining, std::span<const PackRecord> sources, bool is_quick,
                        const Gather& gather);
  Result<void> announce(const std::set<BlobId>& joining);
  Result<void> gather_loose(std::span<const BlobLabel> blobs, std::vector<PackEntry>& entries);
  Result<void> gather_packed(const PackRecord& source, std::vector<PackEntry>& entries);
  Result<void> add_those_without_entry(PackId source, std::string_view pack, std::vector<PlacedEntry>& found);
  Result<PackWork> switch_over(std::span<const PlacedEntry> entries, std::span<const PackRecord> sources,
                               bool is_quick);
  static Result<bool> move_place(PackEdit& edit, const PlacedEntry& entry,
                                 std::span<const PackRecord> sources);
  Result<void> give_up();

  Context& context_;
  AccountId account_;
  std::uint32_t page_;
  bool takes_over_;
  PackId id_ = 0;
  std::vector<BlobId> unread_;  // Of the loose ones.
  Outcome outcome_;
};

// Step 2 alone. The places come from reading the pack, so they are known to lead somewhere.
Result<std::vector<PlacedEntry>> write_pack(Context& context, const AccountId& account, std::uint32_t page,
                                            PackId id, std::span<const PackEntry> entries, bool is_quick);

}  // namespace restante::mail
