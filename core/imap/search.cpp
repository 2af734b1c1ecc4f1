#include "core/imap/search.h"

#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/wire/imap_text.h"

namespace restante::imap {
namespace {

using Candidate = SearchQuery::Candidate;

Hit hit_of(const Session& session, const NumberedMessage& it) {
  return {it.message.uid, session.by_uid ? it.message.uid : it.number, it.message.modseq};
}

// Whether `read` has succeeded. It may fail only for a message that has been expunged.
template <class T>
Result<bool> is_readable(Session& session, const NumberedMessage& it, const Result<T>& read) {
  if (!read && !TRY(session.selection->is_excused(it.message, read.error())))
    return std::unexpected(read.error());
  return read.has_value();
}

// Reads as little of each message as decides it.
class BatchSearch {
 public:
  BatchSearch(Session& session, SearchQuery& query, std::vector<Hit>& hits)
      : session_(session), query_(query), hits_(hits) {}

  std::size_t decided() const { return decided_; }

  Result<void> run(Batch& batch) {
    std::erase_if(batch, [&](const NumberedMessage& it) { return decide({&it}); });
    if (batch.empty()) return {};
    if (query_.needs_summary()) TRY(try_summaries(batch));
    std::vector<Result<mail::BlobReader>> blobs = session_.selection->open_blobs(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Result<void> read =
          blobs[i] ? query_.texts().scan().look_through(*blobs[i]) : std::unexpected(blobs[i].error());
      if (TRY(is_readable(session_, batch[i], read)))
        decide({&batch[i], summaries_.empty() ? nullptr : &summaries_[i], true});
    }
    return {};
  }

 private:
  bool decide(const Candidate& candidate) {
    if (candidate.summary != nullptr) query_.texts().scan().look_through(candidate.summary->root);
    if ((candidate.summary != nullptr || candidate.texts_were_sought) && ++messages_read_ % 16 == 0) yield();
    const SearchQuery::Answer answer = query_.matches(candidate);
    if (answer) ++decided_;
    if (answer == true) hits_.push_back(hit_of(session_, *candidate.numbered));
    return answer.has_value();
  }

  Result<void> try_summaries(Batch& batch) {
    std::vector<Result<mime::Summary>> read = session_.selection->read_summaries(batch);
    Batch open;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (!TRY(is_readable(session_, batch[i], read[i])) || decide({&batch[i], &*read[i]})) continue;
      open.push_back(std::move(batch[i]));
      summaries_.push_back(*std::move(read[i]));
    }
    batch = std::move(open);
    return {};
  }

  Session& session_;
  SearchQuery& query_;
  std::vector<Hit>& hits_;
  std::vector<mime::Summary> summaries_;
  std::size_t messages_read_ = 0;
  std::size_t decided_ = 0;
};

// In their order, with ranges only for rising runs.
std::string labels_text(std::span<const Hit> hits) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < hits.size(); first = ++last) {
    while (last + 1 < hits.size() && hits[last + 1].label == hits[last].label + 1) ++last;
    text += first == last ? fmt::format(",{}", hits[first].label)
                          : fmt::format(",{}:{}", hits[first].label, hits[last].label);
  }
  return text.empty() ? "NIL" : text.substr(1);
}

mail::UidSet uids_of(std::vector<Hit> hits) {
  std::ranges::sort(hits, {}, &Hit::uid);
  mail::UidSet uids;
  for (const Hit& hit : hits) uids.append(hit.uid);
  return uids;
}

void rate(std::vector<Hit>& hits, const TextKeys& texts) {
  float best = 0;
  for (const Hit& hit : hits) best = std::max(best, texts.score_of(hit.uid));
  for (Hit& hit : hits)
    hit.relevancy =
        best > 0 ? std::max(1U, static_cast<unsigned>(texts.score_of(hit.uid) / best * 100)) : 100;
}

std::span<const Hit> cut(std::span<const Hit> hits, const PartialRange& range) {
  const auto [begin, end] = range.within(hits.size());
  return hits.subspan(begin, end - begin);
}

}  // namespace

Result<std::vector<Hit>> find_hits(Session& session, SearchQuery& query) {
  TRY(query.read_keys());
  if (query.asks_for_modseq()) TRY(session.enable_condstore());
  TRY(session.selection->catch_up(Selection::same_numbers));
  std::vector<Hit> hits;
  Selection& selection = *session.selection;
  const mail::UidSet possible = TRY(query.resolve());
  std::uint64_t decided = 0;
  TRY(selection.for_each_batch(possible, [&](Batch& batch) -> Result<void> {
    BatchSearch search(session, query, hits);
    TRY(search.run(batch));
    decided += search.decided();
    return {};
  }));
  query.some_are_gone() =
      decided < possible.size() || !(selection.numbering().uids() - selection.view().uids()).empty();
  std::ranges::sort(hits, {}, &Hit::uid);
  if (query.has_fuzzy_key()) rate(hits, query.texts());
  return hits;
}

Result<void> visit_hits(Session& session, const std::vector<Hit>& hits, bool with_summaries,
                        const HitVisitor& visit) {
  return session.selection->for_each_batch(uids_of(hits), [&](const Batch& batch) -> Result<void> {
    const auto summaries = with_summaries ? session.selection->read_summaries(batch)
                                          : std::vector<Result<mime::Summary>>(batch.size());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (TRY(is_readable(session, batch[i], summaries[i])))
        visit(*std::ranges::lower_bound(hits, batch[i].message.uid, {}, &Hit::uid), batch[i].message,
              *summaries[i]);
    }
    return {};
  });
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

std::string Results::extended_data(const std::vector<Hit>& hits) const {
  std::string text;
  if (has("MIN") && !hits.empty()) text += fmt::format(" MIN {}", hits.front().label);
  if (has("MAX") && !hits.empty()) text += fmt::format(" MAX {}", hits.back().label);
  if ((has("ALL") || options_.empty()) && !hits.empty()) text += " ALL " + labels_text(hits);
  if (has("PARTIAL"))
    text += fmt::format(" PARTIAL ({} {})", partial_.text(), labels_text(cut(hits, partial_)));
  if (has("COUNT")) text += fmt::format(" COUNT {}", hits.size());
  if (!has("RELEVANCY")) return text;
  std::string scores;
  for (const Hit& hit : has("PARTIAL") ? cut(hits, partial_) : hits)
    scores += fmt::format(" {}", hit.relevancy);
  return text + fmt::format(" RELEVANCY ({})", trim(scores));
}

Reply Results::send(Session& session, std::string_view verb, const Result<std::vector<Hit>>& found,
                    const SearchQuery& query) const {
  if (found && has("RELEVANCY") && !query.has_fuzzy_key()) return needs_fuzzy_key();
  if (has("SAVE") && !found && !failed_with(found, Errc::invalid)) session.selection->saved() = {};
  if (!found) return std::unexpected(found.error());
  const std::vector<Hit> named = named_in_answer(*found);
  if (has("SAVE")) session.selection->saved() = uids_of(named);
  if (has("SAVE") && options_.size() == 1) return query.reply();

  const std::string modseq = query.asks_for_modseq() && !named.empty()
                                 ? fmt::format("MODSEQ {}", std::ranges::max(named, {}, &Hit::modseq).modseq)
                                 : "";
  if (!options_.empty() || (session.enabled.rev2 && verb == "SEARCH")) {
    TRY(session.untagged(fmt::format("ESEARCH (TAG {}){}{}{}", wire::imap_string(session.tag),
                                     session.by_uid ? " UID" : "", extended_data(*found),
                                     modseq.empty() ? "" : " " + modseq)));
    return query.reply();
  }
  TRY(session.connection.send(fmt::format("* {}", verb)));
  for (const Hit& hit : *found) TRY(session.connection.send(" " + std::to_string(hit.label)));
  TRY(session.connection.send(modseq.empty() ? "\r\n" : " (" + modseq + ")\r\n"));
  return query.reply();
}

Reply search(Session& session) {
  Results results;
  SearchQuery query(session);
  TRY(session.input.expect(' '));
  TRY(results.read_options(session));
  const Result<void> charset = session.input.take_text("CHARSET ") ? query.read_charset() : Result<void>();
  const Result<std::vector<Hit>> hits =
      charset ? find_hits(session, query) : std::unexpected(charset.error());
  return results.send(session, "SEARCH", hits, query);
}

}  // namespace restante::imap
