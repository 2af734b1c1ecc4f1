#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "core/mail/flags.h"
#include "core/mail/ids.h"
#include "core/wire/dates.h"

namespace restante::transfer {

// A message without its bytes.
struct Listed {
  // The same in every run, and never that of other bytes. It becomes the message's lasting id.
  mail::BlobId key;
  mail::Uid uid = 0;       // 0 if the source has given it none.
  std::uint64_t size = 0;  // As IMAP would serve it, or else a guess.
  wire::DateTime received;
  mail::Flags flags;
};

// In 40 bytes each, since a transfer holds all of a folder's at once.
class ListedMessages {
 public:
  struct Row {
    mail::BlobId key;
    mail::Uid uid = 0;
    std::uint32_t traits = 0;
    std::uint64_t size = 0;
    std::chrono::sys_seconds received;
  };

  std::size_t size() const { return rows_.size(); }
  const Row& operator[](std::size_t index) const { return rows_[index]; }
  const mail::Flags& flags(std::size_t index) const { return traits_of(index).flags; }
  wire::DateTime received(std::size_t index) const { return {rows_[index].received, traits_of(index).zone}; }
  // The messages must be in the order of a FolderListing.
  std::optional<std::size_t> index_of(mail::Uid uid) const;

  void push_back(const Listed& listed);
  void set_key(std::size_t index, const mail::BlobId& key) { rows_[index].key = key; }
  void set_flags(std::size_t index, const mail::Flags& flags);
  void reorder(const std::vector<std::uint32_t>& indexes);

 private:
  // What many messages have in common.
  struct Traits {
    bool operator<(const Traits& other) const;
    mail::Flags flags;
    std::chrono::minutes zone{};
  };

  const Traits& traits_of(std::size_t index) const { return traits_[rows_[index].traits]; }
  std::uint32_t number_of(const Traits& traits);

  std::deque<Row> rows_;  // A vector would need three times the room while it grows.
  std::deque<Traits> traits_;
  std::map<Traits, std::uint32_t> numbers_;
};

struct FolderListing {
  std::uint32_t uid_validity = 0;  // 0 if the source has no UIDs.
  mail::Uid uid_next = 1;          // Above all in `messages`.
  mail::ModSeq modseq = 0;         // The highest, if the source tells.
  ListedMessages messages;         // By rising UID, and then those without one.
  bool is_complete = true;         // Else a message that is not listed may still exist.
};

}  // namespace restante::transfer
