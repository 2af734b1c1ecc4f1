// The jobs are written before the move, since from its commit on anyone can expunge the mail. They are held
// back until it has ended, so that a refused move teaches nothing. docs/internals/learning.md has the steps.

#include "core/jobs/learning/transfer.h"

#include "core/jobs/alarm.h"
#include "core/jobs/learning/queue.h"
#include "core/jobs/learning/rules.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "faults/faults.h"

namespace restante::jobs::learning {
namespace {

constexpr std::uint64_t max_bytes_in_flight = 8U << 20;

// After any other error the mail may have moved, and then the client has nothing left to move again.
bool is_refusal(const Error& error) {
  return error.code == Errc::over_quota || error.code == Errc::not_found || error.code == Errc::no_account;
}

mail::UidSet highest(const mail::UidSet& uids, std::uint32_t most) {
  std::uint64_t left = most;
  for (auto range = uids.ranges().rbegin(); range != uids.ranges().rend(); ++range) {
    const std::uint64_t size = range->second - range->first + 1ULL;
    if (size >= left) return uids & mail::UidSet::from(static_cast<mail::Uid>(range->second - left + 1));
    left -= size;
  }
  return uids;
}

// The jobs of one move. They belong to the account of its Junk mailbox.
class Batch : Pinned {
 public:
  Batch(mail::Context& context, const Options& options, Lesson lesson, const mail::AccountId& source,
        const mail::AccountId& target)
      : context_(context),
        options_(options),
        queue_(context),
        source_(source),
        owner_(lesson == Lesson::spam ? target : source),
        job_{.lesson = lesson, .created = context.now(), .due = context.now()} {}

  // After a failure it takes back what it can.
  Result<void> hold(const mail::Messages& messages) {
    for (const auto& [uid, message] : messages) {
      if (message.blob.size > options_.message_bytes) continue;
      const mail::Blob copy{mail::BlobId::draw(context_.ports().random), message.blob.size,
                            message.blob.chunk_bytes};
      items_.push_back({uid, message.blob, {copy, job_.created + options_.hold}});
    }
    if (items_.empty()) return {};
    // A claim that lands after this has failed is left to a scrub.
    TRY(Claims(context_, owner_).add(claims(), options_.jobs_per_account));
    Result<void> held = write_and_confirm();
    if (!held) withdraw_where([](const Item&) { return true; });
    return held;
  }

  // Failures cost only time here: a held job comes due by itself.
  void release(const Result<mail::Copies>& copies) {
    withdraw_where([&](const Item& item) {
      return copies ? !copies->uids.contains(item.uid) : is_refusal(copies.error());
    });
    if (items_.empty()) return;
    (void)for_each_index(items_.size(), jobs_at_once, [&](std::size_t i) {
      const JobId id = id_of(items_[i]);
      (void)queue_.entries().move(Queue::held_entry(id, items_[i].claim), Queue::entry_of(id, job_));
      return Result<void>();
    });
    context_.in_background("learning alarm", [&context = context_] {
      Alarm::ring(context, queue_name);
      return Result<void>();
    });
  }

  std::size_t size() const { return items_.size(); }

 private:
  struct Item {
    mail::Uid uid = 0;
    mail::Blob original;
    Claim claim;
    bool is_unreadable = false;  // Expunged meanwhile, or damaged. That must not keep the rest from moving.
  };

  JobId id_of(const Item& item) const { return {owner_, item.claim.copy.id}; }

  std::vector<Claim> claims() const {
    std::vector<Claim> all;
    all.reserve(items_.size());
    for (const Item& item : items_) all.push_back(item.claim);
    return all;
  }

  Result<void> write_and_confirm() {
    std::uint64_t largest_chunk = 1;
    for (const Item& item : items_)
      largest_chunk =
          std::max(largest_chunk, std::min<std::uint64_t>(item.original.size, item.original.chunk_bytes));
    const std::size_t width = std::clamp<std::size_t>(max_bytes_in_flight / largest_chunk, 1, jobs_at_once);
    TRY(for_each_index(items_.size(), width, [&](std::size_t i) { return write(items_[i]); }));
    withdraw_where([](const Item& item) { return item.is_unreadable; });
    return Claims(context_, owner_).confirm(claims());
  }

  Result<void> write(Item& item) {
    const JobId id = id_of(item);
    TRY(queue_.entries().add(Queue::held_entry(id, item.claim)));
    const Result<void> copied = copy_message(item);
    TRY(tolerate(Errc::corrupt, copied));
    item.is_unreadable = !copied;
    if (item.is_unreadable) return {};
    TRY(queue_.records().update(id.text(), [&](std::optional<Job>& job) -> Result<void> {
      job = job_;
      return {};
    }));
    return {};
  }

  Result<void> copy_message(const Item& item) {
    ObjectStore& store = context_.store();
    mail::BlobReader reader =
        TRY(std::move(mail::BlobReader::open(store, source_, {&item.original, 1}).front()));
    std::uint64_t chunk = 0;
    return reader.read({0, reader.size()}, [&](std::string_view bytes) -> Result<bool> {
      TRY(write_chunk(store, owner_, item.claim.copy, chunk++, bytes));
      return true;
    });
  }

  // What it cannot remove is left to the worker and to a scrub.
  void withdraw_where(const std::function<bool(const Item&)>& is_unwanted) {
    (void)for_each_index(items_.size(), jobs_at_once, [&](std::size_t i) {
      if (!is_unwanted(items_[i])) return Result<void>();
      faults::probe<"learning.job_is_withdrawn">();
      (void)queue_.discard_with_entries(id_of(items_[i]));  // One failure must not keep the others.
      return Result<void>();
    });
    std::erase_if(items_, is_unwanted);
  }

  mail::Context& context_;
  const Options& options_;
  Queue queue_;
  mail::AccountId source_;
  mail::AccountId owner_;
  Job job_;  // The same for all.
  std::vector<Item> items_;
};

}  // namespace

Result<mail::Copies> transfer_and_teach(mail::Context& context, const Options& options,
                                        const mail::MailboxRef& from, const mail::UidSet& uids,
                                        const mail::MailboxRef& to, const Transfer& transfer) {
  if (!options.is_enabled() || uids.empty()) return transfer(uids);
  const mail::MailboxEntry source = TRY(mail::Account(context, from.account).read_entry(from.id));
  const mail::MailboxEntry target = TRY(mail::Account(context, to.account).read_entry(to.id));
  const std::optional<Lesson> lesson = lesson_of(options, source, target);
  if (!lesson) return transfer(uids);

  mail::MailboxView view = TRY(mail::MailboxView::open(context, from));
  const mail::UidSet present = uids & view.uids();  // So that no later arrival moves without a job.
  Batch batch(context, options, *lesson, from.account, to.account);
  TRY(batch.hold(TRY(view.read(highest(present, options.messages_per_move)))));
  Result<mail::Copies> copies = transfer(present);
  batch.release(copies);
  if (copies && copies->uids.size() > batch.size()) {
    context.ports().log.warn(
        "learning_skipped",
        {{"account", from.account.hex()}, {"messages", std::to_string(copies->uids.size() - batch.size())}});
  }
  return copies;
}

}  // namespace restante::jobs::learning
