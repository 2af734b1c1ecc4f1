#include "core/jobs/learning/batch.h"

#include "core/jobs/alarm.h"
#include "faults/faults.h"

namespace restante::jobs::learning {
namespace {
constexpr std::uint64_t max_bytes_in_flight = 8U << 20;
}

Batch::Batch(mail::Context& context, const Options& options, const mail::AccountId& owner, Job job)
    : context_(context), options_(options), queue_(context), owner_(owner), job_(std::move(job)) {
  job_.created = job_.due = context.now();
}

void Batch::add(std::uint32_t key, std::uint64_t bytes, mail::ByteSource message) {
  if (bytes > options_.message_bytes) return;
  const mail::Blob copy{mail::BlobId::draw(context_.ports().random), bytes, context_.limits().chunk_bytes};
  items_.push_back({key, std::move(message), {copy, job_.created + options_.hold}});
}

Result<void> Batch::hold() {
  if (items_.empty()) return {};
  // A claim that lands after this has failed is left to a scrub.
  TRY(Claims(context_, owner_).add(claims(), options_.jobs_per_account));
  Result<void> held = write_and_confirm();
  if (!held) withdraw_where([](const Item&) { return true; });
  return held;
}

void Batch::release(const std::function<bool(std::uint32_t)>& is_wanted) {
  withdraw_where([&](const Item& item) { return !is_wanted(item.key); });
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

std::vector<Claim> Batch::claims() const {
  std::vector<Claim> all;
  all.reserve(items_.size());
  for (const Item& item : items_) all.push_back(item.claim);
  return all;
}

Result<void> Batch::write_and_confirm() {
  std::uint64_t largest_chunk = 1;
  for (const Item& item : items_)
    largest_chunk =
        std::max(largest_chunk, std::min<std::uint64_t>(item.claim.copy.size, item.claim.copy.chunk_bytes));
  const std::size_t width = std::clamp<std::size_t>(max_bytes_in_flight / largest_chunk, 1, jobs_at_once);
  TRY(for_each_index(items_.size(), width, [&](std::size_t i) { return write(items_[i]); }));
  withdraw_where([](const Item& item) { return item.is_unreadable; });
  return Claims(context_, owner_).confirm(claims());
}

Result<void> Batch::write(Item& item) {
  const JobId id = id_of(item);
  TRY(queue_.entries().add(Queue::held_entry(id, item.claim)));
  const Result<void> copied = write_blob(context_.store(), owner_, item.claim.copy, item.message);
  TRY(tolerate(Errc::corrupt, copied));
  item.is_unreadable = !copied;
  if (item.is_unreadable) return {};
  TRY(queue_.records().update(id.text(), [&](std::optional<Job>& job) -> Result<void> {
    job = job_;
    return {};
  }));
  return {};
}

// What it cannot remove is left to the worker and to a scrub.
void Batch::withdraw_where(const std::function<bool(const Item&)>& is_unwanted) {
  (void)for_each_index(items_.size(), jobs_at_once, [&](std::size_t i) {
    if (!is_unwanted(items_[i])) return Result<void>();
    faults::probe<"learning.job_is_withdrawn">();
    (void)queue_.discard_with_entries(id_of(items_[i]));  // One failure must not keep the others.
    return Result<void>();
  });
  std::erase_if(items_, is_unwanted);
}

}  // namespace restante::jobs::learning
