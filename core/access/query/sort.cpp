#include "core/access/query/sort.h"

#include "core/access/query/matcher.h"
#include "core/codec/bytes.h"
#include "core/mime/addresses.h"
#include "core/mime/subject.h"
#include "core/mime/words.h"

namespace restante::access {
namespace {

using mime::Field;
using By = SortKey::By;

constexpr std::size_t max_key_bytes = 256;

std::string time_key(const wire::DateTime& time) {
  return codec::sortable(static_cast<std::uint64_t>(time.utc.time_since_epoch().count()) ^ 1ULL << 63);
}

std::string address_key(const mime::Summary& summary, Field field, bool as_displayed) {
  std::optional<mime::Address> found;
  mime::for_each_address(summary.root.value(field), [&](const mime::Address& it) {
    if (!found) found = it;
  });
  if (!found) return "";
  const mime::Address& first = *found;
  const std::string plain = as_displayed ? first.spec() : first.local;
  const std::string name =
      as_displayed || first.kind != mime::Address::Kind::mailbox ? mime::decode_words(first.name) : "";
  return mime::casemap(name.empty() ? plain : name);
}

std::string key_of(By by, const Hit& hit, const mail::Message& message, const mime::Summary& summary) {
  switch (by) {
    case By::relevancy:
      return codec::sortable(100 - hit.relevancy);
    case By::arrival:
      return time_key(message.received);
    case By::size:
      return codec::sortable(message.blob.size);
    case By::date:
      return time_key(sent_date(message, summary));
    case By::subject:
      return mime::BaseSubject::of(summary.root.value(Field::subject)).text;
    case By::cc:
      return address_key(summary, Field::cc, false);
    default:
      return address_key(summary, by == By::from || by == By::display_from ? Field::from : Field::to,
                         by >= By::display_from);
  }
}

}  // namespace

Result<std::vector<Hit>> sort_hits(OpenMailbox& mailbox, const std::vector<Hit>& hits,
                                   std::span<const SortKey> order) {
  std::vector<std::pair<std::vector<std::string>, Hit>> rows;
  const bool needs_summaries =
      std::ranges::any_of(order, [](const SortKey& it) { return it.by >= By::date; });
  TRY(visit_hits(mailbox, hits, needs_summaries,
                 [&](const Hit& hit, const auto& message, const auto& summary) {
                   std::vector<std::string>& keys = rows.emplace_back(std::vector<std::string>(), hit).first;
                   for (const SortKey& it : order)
                     keys.push_back(key_of(it.by, hit, message, summary).substr(0, max_key_bytes));
                 }));
  mail::run_cpu_heavy(rows.size() * 16, [&] {
    std::ranges::stable_sort(rows, [&](const auto& a, const auto& b) {
      const auto [ours, theirs] = std::ranges::mismatch(a.first, b.first);
      return ours != a.first.end() &&
             (*ours < *theirs) != order[static_cast<std::size_t>(ours - a.first.begin())].is_reversed;
    });
  });
  std::vector<Hit> sorted;
  sorted.reserve(rows.size());
  for (const auto& [keys, hit] : rows) sorted.push_back(hit);
  return sorted;
}

}  // namespace restante::access
