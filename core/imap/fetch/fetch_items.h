#pragma once

#include <set>

#include "core/imap/fetch/section.h"
#include "core/wire/imap_reader.h"

namespace restante::imap {

struct FetchItems {
  // In the order of a response. From `envelope` on, they need the message's summary.
  enum class Item : std::uint8_t {
    uid,
    flags,
    modseq,
    date,
    size,
    saved,
    email_id,
    thread_id,
    envelope,
    body,
    structure,
    preview
  };
  struct Content {
    std::string label;  // What the response calls it.
    Section section;
    bool only_size = false;
  };

  bool contents_need_summary() const;

  std::set<Item> simple;
  std::vector<Content> contents;
  bool marks_seen = false;
};

Result<FetchItems> read_fetch_items(wire::ImapReader& input);

}  // namespace restante::imap
