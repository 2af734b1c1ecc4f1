#pragma once

#include "core/mail/pack/packed_page.h"
#include "core/mail/pack/packer.h"

namespace restante::mail {

// Rewrites the packs of one holder page, one at a time, for as long as any is worth it.
class Rewriting : Pinned {
 public:
  enum class Aim : std::uint8_t {
    routine,   // At most a fifth dead, and few small packs.
    shortage,  // Hardly anything dead.
    // These two take over from a rival.
    compact,  // Hardly anything dead, and at most one small pack.
    purge,    // Nothing of what is dead at its start.
  };

  Rewriting(Account& account, std::uint32_t page, Aim aim, Packed& done, std::function<void()> progress)
      : account_(account), page_(page), aim_(aim), done_(done), progress_(std::move(progress)) {}

  Result<void> run();

 private:
  std::vector<PackRecord> choose(const PackedPage& page) const;
  std::vector<PackRecord> choose_small(std::vector<PackRecord> packs) const;

  Account& account_;
  std::uint32_t page_;
  Aim aim_;
  Packed& done_;
  std::function<void()> progress_;
  std::set<PackId> to_purge_;
  std::set<PackId> tried_;  // A damaged one outlasts its rewriting.
};

}  // namespace restante::mail
