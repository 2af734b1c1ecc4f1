#include "core/coord/hint_index.h"

#include "core/codec/seal.h"

namespace restante::coord {
namespace {
constexpr int max_rounds = 8;
}

// The record is read again after each write. So of rival writers, the one that writes last leaves a hint that
// was true after its write.
Result<void> HintIndex::refresh(const std::string& id) {
  std::optional<std::string> summary = TRY(summarize_(id));
  for (int round = 0; round < max_rounds; ++round) {
    TRY(summary ? index_.put(id, *summary) : index_.erase(id));
    std::optional<std::string> now = TRY(summarize_(id));
    if (now == summary) return {};
    summary = std::move(now);
  }
  return fail(Errc::busy, "the record " + id + " keeps changing");
}

Result<void> HintIndex::for_each(const std::function<bool(const std::string&)>& wanted,
                                 const SortedIndex::Visitor& visit) {
  return index_.for_each("", [&](const std::string& id, const std::string& hint) -> Result<void> {
    if (!codec::is_damaged(hint) && !wanted(hint)) return {};
    const std::optional<std::string> summary = TRY(summarize_(id));
    if (summary != hint) TRY(refresh(id));
    return summary && wanted(*summary) ? visit(id, *summary) : Result<void>();
  });
}

}  // namespace restante::coord
