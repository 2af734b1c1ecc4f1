#pragma once

#include "core/coord/sorted_index.h"

namespace restante::coord {

// Summaries of records that live elsewhere, to find some without reading or listing all. The records stay the
// truth: a hint can be stale or, after a crash, missing until someone refreshes it. So write a record and
// then refresh its hint; withdraw the hint and then remove the record.
class HintIndex {
 public:
  // Reads the record now. Nothing if there is none.
  using Summarize = std::function<Result<std::optional<std::string>>(const std::string& id)>;

  HintIndex(ObjectStore& store, SortedIndex::Definition definition, Summarize summarize)
      : index_(store, std::move(definition)), summarize_(std::move(summarize)) {}

  Result<void> refresh(const std::string& id);
  Result<void> withdraw(const std::string& id) { return index_.erase(id); }

  // Visits those whose hint is `wanted` and whose record agrees, and corrects the hints that it finds stale.
  Result<void> for_each(const std::function<bool(const std::string& summary)>& wanted,
                        const SortedIndex::Visitor& visit);

 private:
  SortedIndex index_;
  Summarize summarize_;
};

}  // namespace restante::coord
