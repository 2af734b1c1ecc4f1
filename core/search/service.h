#pragma once

#include "core/coord/due_queue.h"
#include "core/index/cache.h"
#include "core/index/object_storage.h"
#include "core/mail/context.h"
#include "core/search/options.h"

namespace restante::search {

// The numbers are stored, as the generation of an entry in the due queue.
enum class Task : std::uint8_t {
  update,
  mend,     // Reads all of the index first, and starts anew if it is damaged.
  rebuild,  // With the configured Preparation.
  purge,    // An update that leaves no word of expunged mail in the files.
  repack,   // Only rewrites the packs that have too many dead bytes.
  settle,   // And packs all loose mail, however little there is.
  compact,  // A purge that also merges the segments, which share much of their words.
};

// What the searches and the indexing of one loop share.
class Service : Pinned {
 public:
  Service(mail::Context& context, Options options);

  mail::Context& context() { return context_; }
  const Options& options() const { return options_; }
  index::Cache& cache() { return cache_; }
  index::ObjectStorage storage_of(const mail::AccountId& account) const;
  static ObjectId directory_of(const mail::AccountId& account) {
    return {Pool::index, account.hex(), "index"};
  }

  // From now on, the changes that are made through the Context put their accounts into the due queue.
  void listen();
  // Does not suspend. If the request gets lost, the next search makes it again.
  void ask_for(Task task, const mail::AccountId& account);
  coord::DueQueue queue() const;
  // For work in the background of any server. Settled.
  static Result<void> enqueue(mail::Context& context, Task task, const mail::AccountId& account);
  // Until this loop has queued something since the last call, or else Errc::timed_out or Errc::cancelled.
  Result<void> wait_for_work(Instant deadline);

 private:
  class Requests;

  mail::Context& context_;
  Options options_;
  index::Cache cache_;
  std::shared_ptr<Requests> requests_;  // The Context's jobs outlive the Service.
};

// So that an account has one entry, however often it is queued.
inline WallTime due_at(WallTime time, const Options& options) {
  return time - time.time_since_epoch() % options.poll;
}

}  // namespace restante::search
