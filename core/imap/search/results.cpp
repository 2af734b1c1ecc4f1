#include "core/imap/search/results.h"

#include <fmt/format.h>

#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

using access::Hit;

// In their order, with ranges only for rising runs.
std::string labels_text(const Session& session, std::span<const Hit> hits) {
  std::string text;
  for (std::size_t next = 0; next < hits.size();) {
    const std::uint32_t first = label_of(session, hits[next++].uid);
    std::uint32_t last = first;
    for (; next < hits.size() && label_of(session, hits[next].uid) == last + 1; ++next) ++last;
    text += first == last ? fmt::format(",{}", first) : fmt::format(",{}:{}", first, last);
  }
  return text.empty() ? "NIL" : text.substr(1);
}

std::span<const Hit> cut(std::span<const Hit> hits, const PartialRange& range) {
  const auto [begin, end] = range.within(hits.size());
  return hits.subspan(begin, end - begin);
}

}  // namespace

std::uint32_t label_of(const Session& session, mail::Uid uid) {
  return session.by_uid ? uid : session.selection->numbering().number_of(uid);
}

std::string reply_to_search(const access::Found& found) {
  return found.some_are_gone ? "OK [EXPUNGEISSUED] Some messages are gone" : "OK Done";
}

Result<void> Results::read_option(wire::ImapReader& input) {
  const std::string option = TRY(input.name());
  if (std::ranges::count(std::array{"MIN", "MAX", "ALL", "COUNT", "SAVE", "PARTIAL", "RELEVANCY"}, option) ==
      0)
    return fail(Errc::invalid, "Unknown return option");
  if ((option == "ALL" && has("PARTIAL")) || (option == "PARTIAL" && (has("ALL") || has("PARTIAL"))))
    return fail(Errc::invalid, "Either ALL or one PARTIAL");
  options_.insert(option);
  if (option != "PARTIAL") return {};
  TRY(input.expect(' '));
  partial_ = TRY(PartialRange::read(input));
  return {};
}

Result<void> Results::read_options(Session& session) {
  wire::ImapReader& input = session.input;
  if (!input.take_text("RETURN ")) return {};
  TRY(input.list([&] { return read_option(input); }));
  // Scores mean nothing without the messages that they are of.
  if (options_.empty() || (has("RELEVANCY") && options_.size() == 1)) options_.insert("ALL");
  return input.expect(' ');
}

// These are what SAVE keeps, and whose highest MODSEQ is told.
std::vector<Hit> Results::named_in_answer(const std::vector<Hit>& hits) const {
  if (hits.empty() || has("ALL") || has("COUNT") || (!has("MIN") && !has("MAX") && !has("PARTIAL")))
    return hits;
  const std::span<const Hit> part = has("PARTIAL") ? cut(hits, partial_) : std::span<const Hit>();
  std::vector<Hit> named(part.begin(), part.end());
  if (has("MIN")) named.push_back(hits.front());
  if (has("MAX")) named.push_back(hits.back());
  return named;
}

std::string Results::extended_data(const Session& session, const std::vector<Hit>& hits) const {
  std::string text;
  if (has("MIN") && !hits.empty()) text += fmt::format(" MIN {}", label_of(session, hits.front().uid));
  if (has("MAX") && !hits.empty()) text += fmt::format(" MAX {}", label_of(session, hits.back().uid));
  if ((has("ALL") || options_.empty()) && !hits.empty()) text += " ALL " + labels_text(session, hits);
  if (has("PARTIAL"))
    text += fmt::format(" PARTIAL ({} {})", partial_.text(), labels_text(session, cut(hits, partial_)));
  if (has("COUNT")) text += fmt::format(" COUNT {}", hits.size());
  if (!has("RELEVANCY")) return text;
  std::string scores;
  for (const Hit& hit : has("PARTIAL") ? cut(hits, partial_) : hits)
    scores += fmt::format(" {}", hit.relevancy);
  return text + fmt::format(" RELEVANCY ({})", trim(scores));
}

Reply Results::send(Session& session, std::string_view verb, const Result<access::Found>& found,
                    const SearchKeys& keys) const {
  if (found && has("RELEVANCY") && !keys.has_fuzzy_key()) return needs_fuzzy_key();
  if (has("SAVE") && !found && !failed_with(found, Errc::invalid)) session.selection->saved() = {};
  if (!found) return std::unexpected(found.error());
  const std::vector<Hit> named = named_in_answer(found->hits);
  if (has("SAVE")) session.selection->saved() = uids_of(named);
  if (has("SAVE") && options_.size() == 1) return reply_to_search(*found);

  const std::string modseq = keys.asks_for_modseq() && !named.empty()
                                 ? fmt::format("MODSEQ {}", std::ranges::max(named, {}, &Hit::modseq).modseq)
                                 : "";
  if (!options_.empty() || (session.enabled.rev2 && verb == "SEARCH")) {
    TRY(session.untagged(fmt::format("ESEARCH (TAG {}){}{}{}", wire::imap_string(session.tag),
                                     session.by_uid ? " UID" : "", extended_data(session, found->hits),
                                     modseq.empty() ? "" : " " + modseq)));
    return reply_to_search(*found);
  }
  TRY(session.connection.send(fmt::format("* {}", verb)));
  for (const Hit& hit : found->hits)
    TRY(session.connection.send(" " + std::to_string(label_of(session, hit.uid))));
  TRY(session.connection.send(modseq.empty() ? "\r\n" : " (" + modseq + ")\r\n"));
  return reply_to_search(*found);
}

}  // namespace restante::imap
