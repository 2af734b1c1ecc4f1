#pragma once

#include "core/index/schema.h"
#include "core/index/tuning.h"
#include "io/clock.h"

namespace restante::search {

// What an index is built with. It keeps that until it is rebuilt.
struct Preparation {
  bool operator==(const Preparation&) const = default;

  bool skips_signatures = false;
  // A word of the body with letters, digits and this many characters is found only by its start. 0 is no
  // filter.
  std::uint32_t identifier_characters = 0;
};

struct Options {
  bool indexes = true;  // Else every search reads the messages.
  bool packs = true;    // Whether the indexer first packs the mail, and rewrites packs.
  Preparation preparation;
  index::TextSettings text;
  std::size_t cache_bytes = 128UZ << 20;  // For each loop.

  // Scenarios make these tiny.
  std::uint32_t batch_changes = 128;   // So many in an account, and it is due.
  std::size_t text_bytes = 4UZ << 20;  // A message with more is read for every search.
  std::size_t flush_bytes = 16UZ << 20;
  std::size_t lent_runs = 4096;  // Of an account. Every search reads them; see Loans.
  std::uint32_t piece_bytes = 4U << 20;
  index::Tuning tuning;
  Duration delay = 1s;          // For more changes to join.
  Duration poll = 10min;        // For work that has failed, or that a dead server has left.
  Duration purge_period = 12h;  // An account's expunges of one such time share a purge, early in the next.
};

}  // namespace restante::search
