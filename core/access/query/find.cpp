#include "core/access/query/find.h"

#include "core/access/query/matcher.h"

namespace restante::access {
namespace {

// Whether `read` has succeeded. It may fail only for a message that has been expunged.
template <class T>
Result<bool> is_readable(OpenMailbox& mailbox, const mail::Message& message, const Result<T>& read) {
  if (!read && !TRY(mailbox.is_expunged(message, read.error()))) return std::unexpected(read.error());
  return read.has_value();
}

// Reads as little of each message as decides it.
class Search : Pinned {
 public:
  Search(search::Service& index, OpenMailbox& mailbox, const Filter& filter)
      : mailbox_(mailbox), filter_(filter), texts_(index) {}

  Result<Found> run(const mail::UidSet& among) {
    TRY(collect_needs());
    const mail::UidSet possible = TRY(narrow(among));
    TRY(mailbox_.for_each_batch(possible, [this](Batch& batch) { return search_batch(batch); }));
    std::ranges::sort(hits_, {}, &Hit::uid);
    rate_hits();
    return Found{std::move(hits_), decided_ < possible.size() || !(among - mailbox_.uids()).empty()};
  }

 private:
  Result<void> collect_needs() {
    Result<void> added;
    for_each_condition<Filter::Text>(filter_, [&](const Filter::Text& text) {
      if (added) added = texts_.add(text);
    });
    needs_summary_ = texts_.need_summary();
    for_each_condition<Filter::Dated>(filter_, [this](const Filter::Dated& it) {
      needs_summary_ = needs_summary_ || it.date == Filter::Dated::Date::sent;
    });
    return added;
  }

  // By the sets that every hit must be in, and then by the index.
  Result<mail::UidSet> narrow(mail::UidSet possible) {
    const auto* top = std::get_if<Filter::Group>(&filter_.condition);
    const bool is_conjunction = top != nullptr && top->kind == Filter::Group::Kind::all;
    for (const Filter& required : is_conjunction ? std::span(top->operands) : std::span(&filter_, 1)) {
      if (const auto* set = std::get_if<Filter::InSet>(&required.condition)) possible = possible & *set->uids;
    }
    if (texts_.empty()) return possible;
    TRY(texts_.look_up(mailbox_, possible));
    return possible & verdict_on(filter_, texts_).value().possible;
  }

  Result<void> search_batch(Batch& batch) {
    messages_read_ = 0;
    std::erase_if(batch, [this](const mail::Message& message) { return decide({texts_, message}); });
    if (batch.empty()) return {};
    const Reservation memory = TRY(mailbox_.principal().reserve(
        OpenMailbox::bytes_of_blobs(batch) + (needs_summary_ ? OpenMailbox::bytes_of_summaries(batch) : 0)));
    const mail::SummaryReader summaries = mailbox_.open_summaries(needs_summary_ ? batch : Batch());
    const std::vector<std::size_t> places =
        needs_summary_ ? TRY(try_summaries(batch, summaries)) : std::vector<std::size_t>();
    if (batch.empty()) return {};
    std::vector<Result<mail::BlobReader>> blobs = mailbox_.open_blobs(batch);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Result<mime::Summary> summary = needs_summary_ ? summaries.read(places[i]) : mime::Summary();
      if (!TRY(is_readable(mailbox_, batch[i], summary))) continue;
      const Result<void> read =
          blobs[i] ? texts_.scan().look_through(*blobs[i]) : std::unexpected(blobs[i].error());
      if (TRY(is_readable(mailbox_, batch[i], read)))
        decide({texts_, batch[i], needs_summary_ ? &*summary : nullptr, true});
    }
    return {};
  }

  // Leaves in the batch what is still undecided, and returns the places that those had.
  Result<std::vector<std::size_t>> try_summaries(Batch& batch, const mail::SummaryReader& summaries) {
    Batch undecided;
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Result<mime::Summary> summary = summaries.read(i);
      if (!TRY(is_readable(mailbox_, batch[i], summary)) || decide({texts_, batch[i], &*summary})) continue;
      undecided.push_back(std::move(batch[i]));
      places.push_back(i);
    }
    batch = std::move(undecided);
    return places;
  }

  bool decide(const Matcher& matcher) {
    if (matcher.summary != nullptr) texts_.scan().look_through(matcher.summary->root);
    if ((matcher.summary != nullptr || matcher.was_scanned) && ++messages_read_ % 16 == 0) yield();
    const Matcher::Answer answer = matcher(filter_);
    if (answer) ++decided_;
    if (answer == true) hits_.push_back({matcher.message.uid, matcher.message.modseq});
    return answer.has_value();
  }

  void rate_hits() {
    float best = 0;
    for (const Hit& hit : hits_) best = std::max(best, texts_.score_of(hit.uid));
    if (best <= 0) return;
    for (Hit& hit : hits_)
      hit.relevancy = std::max(1U, static_cast<unsigned>(texts_.score_of(hit.uid) / best * 100));
  }

  OpenMailbox& mailbox_;
  const Filter& filter_;
  TextConditions texts_;
  bool needs_summary_ = false;
  std::vector<Hit> hits_;
  std::size_t messages_read_ = 0;  // Of this batch.
  std::uint64_t decided_ = 0;
};

}  // namespace

Result<Found> find_messages(search::Service& index, OpenMailbox& mailbox, const mail::UidSet& among,
                            const Filter& filter) {
  return Search(index, mailbox, filter).run(among);
}

Result<void> visit_hits(OpenMailbox& mailbox, const std::vector<Hit>& hits, bool with_summaries,
                        const HitVisitor& visit) {
  return mailbox.for_each_batch(uids_of(hits), [&](const Batch& batch) -> Result<void> {
    const mail::SummaryReader summaries = mailbox.open_summaries(with_summaries ? batch : Batch());
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Result<mime::Summary> summary = with_summaries ? summaries.read(i) : mime::Summary();
      if (TRY(is_readable(mailbox, batch[i], summary)))
        visit(*std::ranges::lower_bound(hits, batch[i].uid, {}, &Hit::uid), batch[i], *summary);
    }
    return {};
  });
}

mail::UidSet uids_of(std::vector<Hit> hits) {
  std::ranges::sort(hits, {}, &Hit::uid);
  mail::UidSet uids;
  for (const Hit& hit : hits) uids.append(hit.uid);
  return uids;
}

}  // namespace restante::access
