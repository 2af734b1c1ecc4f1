// SORT and THREAD (RFC 5256), which read summaries and no payload.

#include "core/codec/bytes.h"
#include "core/imap/commands.h"
#include "core/imap/search.h"
#include "core/imap/threads.h"
#include "core/mime/addresses.h"
#include "core/mime/words.h"

namespace restante::imap {
namespace {

using mime::Field;

constexpr std::size_t max_key_bytes = 256;

enum class By : std::uint8_t {
  relevancy,
  arrival,
  size,
  date,
  subject,
  from,
  to,
  cc,
  display_from,
  display_to
};

struct Criterion {
  By by = By::arrival;
  bool is_reversed = false;
};

Result<std::vector<Criterion>> read_criteria(wire::ImapReader& input) {
  constexpr std::array names = {"RELEVANCY", "ARRIVAL", "SIZE", "DATE",        "SUBJECT",
                                "FROM",      "TO",      "CC",   "DISPLAYFROM", "DISPLAYTO"};
  std::vector<Criterion> criteria;
  TRY(input.list([&]() -> Result<void> {
    const bool is_reversed = input.take_text("REVERSE ");
    const auto* const name = std::ranges::find(names, TRY(input.name()));
    if (name == names.end()) return fail(Errc::invalid, "Unknown sort key");
    const auto by = static_cast<By>(name - names.begin());
    if (std::ranges::count(criteria, by, &Criterion::by) == 0) criteria.push_back({by, is_reversed});
    return {};
  }));
  if (criteria.empty()) return fail(Errc::invalid, "Expected a sort key");
  TRY(input.expect(' '));
  return criteria;
}

std::string time_key(const wire::DateTime& time) {
  return codec::sortable(static_cast<std::uint64_t>(time.utc.time_since_epoch().count()) ^ 1ULL << 63);
}

std::string address_key(const mime::Summary& summary, Field field, bool as_displayed) {
  const std::vector<mime::Address> list = mime::parse_addresses(summary.root.value(field));
  if (list.empty()) return "";
  const mime::Address& first = list.front();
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

Result<std::vector<Hit>> find_sorted(Session& session, SearchQuery& query,
                                     const std::vector<Criterion>& criteria) {
  TRY(query.read_charset());
  std::vector<std::pair<std::vector<std::string>, Hit>> rows;
  const bool needs_summaries =
      std::ranges::any_of(criteria, [](const Criterion& it) { return it.by >= By::date; });
  const std::vector<Hit> found = TRY(find_hits(session, query));
  if (std::ranges::count(criteria, By::relevancy, &Criterion::by) > 0 && !query.has_fuzzy_key())
    return needs_fuzzy_key();
  TRY(visit_hits(session, found, needs_summaries,
                 [&](const Hit& hit, const auto& message, const auto& summary) {
                   std::vector<std::string>& keys = rows.emplace_back(std::vector<std::string>(), hit).first;
                   for (const Criterion& it : criteria)
                     keys.push_back(key_of(it.by, hit, message, summary).substr(0, max_key_bytes));
                 }));
  mail::crunch(rows.size() * 16, [&] {
    std::ranges::stable_sort(rows, [&](const auto& a, const auto& b) {
      const auto [ours, theirs] = std::ranges::mismatch(a.first, b.first);
      return ours != a.first.end() &&
             (*ours < *theirs) != criteria[static_cast<std::size_t>(ours - a.first.begin())].is_reversed;
    });
  });
  std::vector<Hit> hits;
  hits.reserve(rows.size());
  for (const auto& [keys, hit] : rows) hits.push_back(hit);
  return hits;
}

Threads::Message for_threading(const Hit& hit, const mail::Message& message, const mime::Summary& summary) {
  Threads::Message threaded{hit.label, sent_date(message, summary).utc,
                            mime::BaseSubject::of(summary.root.value(Field::subject))};
  const std::vector<std::string> own = mime::parse_message_ids(summary.root.value(Field::message_id));
  if (!own.empty()) threaded.id = own.front();
  threaded.references = mime::parse_message_ids(summary.root.value(Field::references));
  if (!threaded.references.empty()) return threaded;
  threaded.references = mime::parse_message_ids(summary.root.value(Field::in_reply_to));
  threaded.references.resize(std::min(threaded.references.size(), 1UZ));
  return threaded;
}

}  // namespace

Reply sort(Session& session) {
  Results results;
  SearchQuery query(session);
  TRY(session.input.expect(' '));
  TRY(results.read_options(session));
  const Result<std::vector<Hit>> hits = find_sorted(session, query, TRY(read_criteria(session.input)));
  return results.send(session, "SORT", hits, query);
}

Reply thread(Session& session) {
  TRY(session.input.expect(' '));
  const bool by_references = session.input.take_text("REFERENCES ");
  if (!by_references && !session.input.take_text("ORDEREDSUBJECT "))
    return "BAD Expected REFERENCES or ORDEREDSUBJECT";
  SearchQuery query(session);
  TRY(query.read_charset());
  const std::vector<Hit> hits = TRY(find_hits(session, query));

  Threads threads;
  TRY(visit_hits(session, hits, true, [&](const Hit& hit, const auto& message, const auto& summary) {
    threads.add(for_threading(hit, message, summary));
  }));
  std::string text;
  mail::crunch(hits.size() * 16,
               [&] { text = by_references ? threads.by_references() : threads.by_subject(); });
  TRY(session.untagged(text.empty() ? "THREAD" : "THREAD " + text));
  return query.reply();
}

}  // namespace restante::imap
