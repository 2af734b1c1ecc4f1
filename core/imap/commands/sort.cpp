// RFC 5256.

#include "core/access/query/sort.h"

#include "core/imap/commands/commands.h"
#include "core/imap/search/results.h"

namespace restante::imap {
namespace {

using access::SortKey;

Result<std::vector<SortKey>> read_criteria(wire::ImapReader& input) {
  // In the order of SortKey::By.
  constexpr std::array names = {"RELEVANCY", "ARRIVAL", "SIZE", "DATE",        "SUBJECT",
                                "FROM",      "TO",      "CC",   "DISPLAYFROM", "DISPLAYTO"};
  std::vector<SortKey> criteria;
  TRY(input.list([&]() -> Result<void> {
    const bool is_reversed = input.take_text("REVERSE ");
    const auto* const name = std::ranges::find(names, TRY(input.name()));
    if (name == names.end()) return fail(Errc::invalid, "Unknown sort key");
    const auto by = static_cast<SortKey::By>(name - names.begin());
    if (std::ranges::count(criteria, by, &SortKey::by) == 0) criteria.push_back({by, is_reversed});
    return {};
  }));
  if (criteria.empty()) return fail(Errc::invalid, "Expected a sort key");
  TRY(input.expect(' '));
  return criteria;
}

Result<access::Found> find_sorted(Session& session, SearchKeys& keys, const std::vector<SortKey>& criteria) {
  TRY(keys.read_charset());
  access::Found found = TRY(keys.read_and_search());
  if (std::ranges::count(criteria, SortKey::By::relevancy, &SortKey::by) > 0 && !keys.has_fuzzy_key())
    return needs_fuzzy_key();
  found.hits = TRY(sort_hits(session.selection->opened(), found.hits, criteria));
  return found;
}

}  // namespace

Reply sort(Session& session) {
  Results results;
  SearchKeys keys(session);
  TRY(session.input.expect(' '));
  TRY(results.read_options(session));
  const Result<access::Found> found = find_sorted(session, keys, TRY(read_criteria(session.input)));
  return results.send(session, "SORT", found, keys);
}

}  // namespace restante::imap
