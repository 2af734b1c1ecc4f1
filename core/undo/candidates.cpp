#include "core/undo/candidates.h"

#include <algorithm>

#include "core/chunks/address.h"
#include "io/counted.h"

namespace restante::undo {
namespace {

// A client without MOVE copies or uploads first, and expunges up to this much later.
constexpr Duration move_span = 10min;

mail::BlobId id_of(const Candidate& it) { return it.message.lasting_id(); }

}  // namespace

Candidates::Candidates(mail::Account& account, const Request& request, Homes& homes, Outcome& outcome)
    : account_(account),
      request_(request),
      homes_(homes),
      outcome_(outcome),
      census_(account, std::bind_front(&Candidates::meet, this)) {}

Result<void> Candidates::collect() {
  area_ = TRY(visit_removed(account_, std::bind_front(&Candidates::consider, this))).header;
  if (unreadable_ > 0)
    outcome_.shortfalls.push_back(counted(unreadable_, "removed message is", "removed messages are") +
                                  " damaged, and cannot be searched");
  std::map<std::pair<mail::MailboxId, std::set<mail::AccountId>>, mail::MailboxId> origins;
  for (Candidate& it : all_) {
    const auto [known, is_new] = origins.try_emplace({it.origin, *it.readers});
    if (is_new) known->second = homes_.origin_for(it.origin, *it.readers);
    it.origin = known->second;
  }
  keep_earliest();
  for (Candidate& candidate : all_) by_origin_[candidate.origin].push_back(&candidate);
  for (auto& [origin, candidates] : by_origin_)
    std::ranges::stable_sort(candidates, {}, [](const Candidate* it) { return it->message.uid; });
  return all_.empty() ? Result<void>() : census_.catch_up();
}

Result<void> Candidates::consider(std::uint64_t page, mail::RemovedMail& removed) {
  homes_.learn_from(removed);
  if (!request_.covers(removed.time, removed.keeping.actor) || !homes_.is_asked_for(removed)) return {};
  if (removed.keeping.is_move() && !request_.reverses_moves) return {};
  if (removed.folder && request_.filter.is_empty()) by_origin_[removed.mailbox];

  const std::set<mail::AccountId>* readers = &*readerships_.insert(removed.readers).first;
  earliest_ = std::min(earliest_, removed.time);
  const std::vector<MessageFilter::Verdict> verdicts = TRY(request_.filter.judge(account_, removed.messages));
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i] == MessageFilter::Verdict::unreadable) ++unreadable_;
    if (verdicts[i] == MessageFilter::Verdict::yes)
      all_.push_back({std::move(removed.messages[i]), removed.mailbox, page, removed.time, readers,
                      removed.keeping.is_move()});
  }
  return sleep_for(0s);
}

// With the flags that it had last.
void Candidates::keep_earliest() {
  std::map<mail::MailboxId, std::string> homes;
  for (const Candidate& it : all_) {
    if (request_.makes_copies && !homes.contains(it.origin)) homes[it.origin] = homes_.find(it.origin).name;
  }
  const auto identity = [&](const Candidate& it) {
    return std::pair(id_of(it), request_.makes_copies ? std::string_view(homes.at(it.origin)) : "");
  };
  std::ranges::stable_sort(all_, {}, [&](const Candidate& it) { return std::pair(identity(it), it.time); });
  std::size_t kept = 0;
  for (Candidate& candidate : all_) {
    if (kept > 0 && identity(all_[kept - 1]) == identity(candidate)) {
      all_[kept - 1].message.flags = std::move(candidate.message.flags);
    } else if (Candidate& place = all_[kept++]; &place != &candidate) {
      place = std::move(candidate);
    }
  }
  all_.resize(kept);
}

Result<void> Candidates::meet(const mail::MailboxEntry& entry, const mail::Messages& messages) {
  for (const auto& [uid, message] : messages) {
    const auto same = std::ranges::equal_range(all_, message.lasting_id(), {}, id_of);
    for (Candidate& candidate : same) note_copy(candidate, entry, message);
    if (same.empty() && message.saved + move_span >= earliest_) TRY(meet_twins(entry, message));
  }
  return {};
}

void Candidates::note_copy(Candidate& candidate, const mail::MailboxEntry& entry, const mail::Message& copy) {
  // A rival may have made its home meanwhile.
  const bool is_home = entry.id == candidate.origin || entry.replaces == candidate.origin ||
                       entry.name == homes_.find(candidate.origin).name;
  candidate.is_at_home = candidate.is_at_home || is_home;
  candidate.is_present = candidate.is_present || is_home || !request_.makes_copies;
  if (request_.reverses_moves && copy.saved >= candidate.moved_at && may_be_moved(candidate, copy)) {
    candidate.moved_to = {entry.id, copy.uid};
    candidate.moved_at = copy.saved;
  }
  if (candidate.is_at_home) candidate.moved_to.reset();
}

// Else `copy` is one that the user has had beside it, and it stays where it is.
bool Candidates::may_be_moved(const Candidate& candidate, const mail::Message& copy) const {
  const mail::Message& removed = candidate.message;
  const bool is_its_source = copy.blob.id == removed.blob.id && copy.holder == mail::first_holder;
  if (is_its_source || copy.saved < removed.saved || copy.saved + move_span < candidate.time) return false;
  return candidate.is_move || homes_.has_placed_mail(candidate.time - move_span, candidate.time + move_span);
}

// Offline clients move a message by uploading it again, which gives it another id. They keep its date and
// bytes.
Result<void> Candidates::meet_twins(const mail::MailboxEntry& entry, const mail::Message& message) {
  const auto look_of = [](const mail::Message& it) { return Look(it.blob.size, it.received.utc); };
  if (!std::exchange(has_looks_, true)) {
    for (Candidate& candidate : all_) undigested_.emplace(look_of(candidate.message), &candidate);
  }
  const Look look = look_of(message);
  for (auto it = undigested_.find(look); it != undigested_.end(); it = undigested_.find(look)) {
    Candidate* candidate = undigested_.extract(it).mapped();
    digested_.emplace(std::pair(look, TRY(digest_of(candidate->message.blob))), candidate);
  }
  if (const auto alike = digested_.lower_bound({look, ""});
      alike == digested_.end() || alike->first.first != look)
    return {};

  // Each twin stands for one message, so that identical mail is not thinned out.
  const std::string digest = TRY(digest_of(message.blob));
  for (auto [it, end] = digested_.equal_range({look, digest}); it != end && !digest.empty(); ++it) {
    if (it->second->is_present || message.saved + move_span < it->second->time) continue;
    note_copy(*it->second, entry, message);
    digested_.erase(it);
    break;
  }
  return {};
}

// Empty if it is damaged or gone.
Result<std::string> Candidates::digest_of(const mail::Blob& blob) {
  std::string digest;
  const Result<void> read =
      bytes_of(account_.context().store(), account_.id(), blob)([&](std::string_view piece) {
        digest += chunks::Address::of(piece).view();
        return Result<void>();
      });
  TRY(tolerate(Errc::corrupt, read));
  return read ? digest : "";
}

}  // namespace restante::undo
