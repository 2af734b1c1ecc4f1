#pragma once

#include "core/jobs/learning/options.h"
#include "core/jobs/learning/queue.h"

namespace restante::jobs::learning {

// Jobs of one account that are alike but for their messages. They are written, held back, and then released
// or withdrawn. docs/internals/learning.md has the steps.
class Batch : Pinned {
 public:
  Batch(mail::Context& context, const Options& options, const mail::AccountId& owner, Job job);

  // `key` is the caller's. A message that is too large gets no job, nor does one that gives Errc::corrupt.
  void add(std::uint32_t key, std::uint64_t bytes, mail::ByteSource message);
  Result<void> hold();  // After a failure it takes back what it can.
  // Failures cost only time here: a held job comes due by itself.
  void release(const std::function<bool(std::uint32_t key)>& is_wanted);

  std::size_t size() const { return items_.size(); }

 private:
  struct Item {
    std::uint32_t key = 0;
    mail::ByteSource message;
    Claim claim;
    bool is_unreadable = false;  // Expunged meanwhile, or damaged. That must not keep the rest from moving.
  };

  JobId id_of(const Item& item) const { return {owner_, item.claim.copy.id}; }
  std::vector<Claim> claims() const;
  Result<void> write_and_confirm();
  Result<void> write(Item& item);
  void withdraw_where(const std::function<bool(const Item&)>& is_unwanted);

  mail::Context& context_;
  const Options& options_;
  Queue queue_;
  mail::AccountId owner_;
  Job job_;
  std::vector<Item> items_;
};

}  // namespace restante::jobs::learning
