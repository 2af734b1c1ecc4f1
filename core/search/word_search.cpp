#include "core/search/word_search.h"

#include <cmath>

#include "core/search/document.h"
#include "core/search/mail_schema.h"

namespace restante::search {
namespace {

using Strengths = WordQuery::Strengths;

struct Findings {
  void add(const mail::Location& at, std::size_t word, float strength, const WordQuery& query) {
    strengths.try_emplace(at, query.size()).first->second[word] += strength;
  }

  std::map<mail::Location, Strengths> strengths;  // Of the messages that have any of the words.
  std::set<mail::Location> unread;
};

// For each document, the closeness of all its terms in that field. Empty if all would be 0.
Result<std::vector<std::uint64_t>> sum_closeness(index::SegmentReader& segment, const WordQuery& query,
                                                 std::size_t word, index::FieldId field) {
  std::vector<std::uint64_t> sums;
  index::TermReader& terms = *TRY(segment.terms());
  const index::Pattern first = query.by_first_letter(word);
  for (const std::optional<index::Pattern>& pattern :
       {std::optional(first), query.by_inner_part(word, field)}) {
    if (!pattern) continue;
    terms.restrict_to(field, *pattern);
    for (std::size_t count = 1; TRY(terms.next()); ++count) {
      if (count % 4096 == 0) TRY(sleep_for(0s));
      const bool is_counted = !pattern->at_start && terms.term().starts_with(first.text);
      const std::uint64_t closeness = is_counted ? 0 : query.closeness(word, field, terms.term());
      if (closeness == 0) continue;
      sums.resize(segment.segment().documents);
      TRY(terms.for_each_posting(
          [&](index::Doc doc, std::uint32_t times) { sums[doc] += closeness * times; }));
    }
  }
  return sums;
}

Result<void> look_in(index::SegmentReader& segment, const Held& held, const WordQuery& query,
                     Findings& findings) {
  const index::Bitmap unread = TRY(find_unread(segment));
  TRY(held.for_each_of(segment, unread, [&](index::Doc /*doc*/, const mail::Location& at) -> Result<void> {
    findings.unread.insert(at);
    return {};
  }));
  for (const index::FieldId field : query.fields()) {
    for (std::size_t word = 0; word < query.size(); ++word) {
      const std::vector<std::uint64_t> sums = TRY(sum_closeness(segment, query, word, field));
      index::Bitmap docs(sums.size());
      for (index::Doc doc = 0; doc < sums.size(); ++doc) {
        if (sums[doc] > 0 && !unread.contains(doc)) docs.add(doc);
      }
      TRY(held.for_each_of(segment, docs, [&](index::Doc doc, const mail::Location& at) -> Result<void> {
        findings.add(at, word, query.strength(field, sums[doc], TRY(segment.length_of(doc, field))), query);
        return {};
      }));
    }
  }
  return {};
}

// Does for one message what the index does for a segment.
class Tally final : public index::DocumentSink {
 public:
  explicit Tally(const WordQuery& query) : query_(query) {
    for (const index::FieldId field : query.fields()) fields_[field].sums.resize(query.size());
  }

  void add_term(index::FieldId field, std::string_view term) override {
    const auto found = fields_.find(field);
    if (found == fields_.end()) return;
    ++found->second.length;
    for (std::size_t word = 0; word < query_.size(); ++word)
      found->second.sums[word] += query_.closeness(word, field, term);
  }
  void store(index::FieldId /*field*/, std::string_view /*value*/) override {}

  void report(const mail::Location& at, Findings& findings) const {
    for (const auto& [field, it] : fields_) {
      for (std::size_t word = 0; word < query_.size(); ++word) {
        if (it.sums[word] > 0)
          findings.add(at, word, query_.strength(field, it.sums[word], it.length), query_);
      }
    }
  }

 private:
  struct Field {
    std::uint64_t length = 0;
    std::vector<std::uint64_t> sums;
  };

  const WordQuery& query_;
  std::map<index::FieldId, Field> fields_;
};

Result<void> read_messages(Service& service, mail::MailboxView& view, const mail::UidSet& uids,
                           const WordQuery& query, Findings& findings) {
  return for_each_blob(
      service.context().store(), view, uids,
      [&](mail::Uid uid, Result<mail::BlobReader>& blob) -> Result<bool> {
        Tally tally(query);
        const Result<bool> read = blob ? analyse(*blob, service.options().preparation, no_limit, tally)
                                       : std::unexpected(blob.error());
        if (failed_with(read, Errc::corrupt) &&
            !TRY(mail::MailboxView::look_up_uids(service.context(), view.ref(), false)).contains(uid))
          return true;
        TRY(read);
        tally.report({view.ref().id, uid}, findings);
        return true;
      });
}

// Rarity is judged among the messages that were searched, so a score tells nothing of any other.
Scores rank(const Findings& findings, const WordQuery& query, std::uint64_t searched) {
  Strengths weights(query.size());
  for (std::size_t word = 0; word < weights.size(); ++word) {
    const auto having =
        std::ranges::count_if(findings.strengths, [&](const auto& it) { return it.second[word] > 0; });
    weights[word] = static_cast<float>(
        std::log((static_cast<double>(searched) + 1) / (static_cast<double>(having) + 0.5)));
  }
  Scores scores;
  for (const auto& [at, strengths] : findings.strengths) {
    if (const float score = query.score(strengths, weights); score > 0)
      scores.emplace_hint(scores.end(), at, score);
  }
  return scores;
}

}  // namespace

Result<Scores> find_words(Service& service, std::span<const Range> ranges, const WordQuery& query) {
  Findings findings;
  const Held held =
      TRY(consult(service, ranges, [&](const index::Snapshot& snapshot, const Held& known) -> Result<void> {
        findings = {};
        for (const index::Segment& segment : snapshot.commit().segments) {
          index::SegmentReader reader = snapshot.read(segment);
          TRY(look_in(reader, known, query, findings));
        }
        return {};
      }));
  if (held.empty()) findings = {};

  std::uint64_t searched = 0;
  for (const auto& [view, uids] : ranges) {
    const mail::MailboxId& id = view->ref().id;
    mail::UidSet unread;
    for (auto it = findings.unread.lower_bound({id}); it != findings.unread.end() && it->mailbox == id; ++it)
      unread.append(it->uid);
    TRY(tolerate(Errc::not_found,
                 read_messages(service, *view, (uids - held.in(id)) | unread, query, findings)));
    searched += uids.size();
  }
  return rank(findings, query, searched);
}

}  // namespace restante::search
