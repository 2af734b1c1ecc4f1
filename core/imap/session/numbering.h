#pragma once

#include "core/mail/uid_set.h"
#include "core/wire/sequence_set.h"

namespace restante::imap {

// The messages that a client knows of, numbered from 1. It takes memory for each gap, not for each message.
class Numbering {
 public:
  Numbering() = default;
  explicit Numbering(const mail::UidSet& uids) { append(uids); }

  void append(const mail::UidSet& higher);

  const mail::UidSet& uids() const { return uids_; }
  std::uint32_t count() const { return count_; }
  std::uint32_t number_of(mail::Uid uid) const;  // Of one of its UIDs.

  // Gives "*" its meaning.
  void resolve(wire::SequenceSet& set, bool by_uid) const;
  // Errc::invalid for a message number that does not exist.
  Result<mail::UidSet> select(wire::SequenceSet set, bool by_uid) const;
  // The UIDs from the first to the last message of each range. Numbers that do not exist are left out.
  mail::UidSet spans_of(wire::SequenceSet set, bool by_uid) const;

 private:
  mail::Uid uid_of(std::uint32_t number) const;

  mail::UidSet uids_;
  std::vector<std::uint32_t> first_numbers_;  // Of each range.
  std::uint32_t count_ = 0;
};

}  // namespace restante::imap
