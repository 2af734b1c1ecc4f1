#pragma once

#include <functional>

#include "core/mail/mailbox/mailbox_records.h"

namespace restante::mail {

// A mailbox as of its last refresh, which reads only its head, whatever its size. Reads are settled.
// Errc::not_found means that the mailbox has been deleted.
class MailboxView {
 public:
  using Visitor = std::function<Result<void>(Messages& batch)>;

  static Result<MailboxView> open(Context& context, const MailboxRef& ref);
  // For whoever destroys or checks it: also of a retired mailbox, and with the removals that hold blobs.
  static Result<MailboxView> open_remains(Context& context, const MailboxRef& ref);
  // Without reading the tail. With `only_deleted`, those of the shards in which some message has \Deleted.
  static Result<UidSet> look_up_uids(Context& context, const MailboxRef& ref, bool only_deleted);
  Result<void> refresh() { return load(false); }
  // The same, but it leaves the tail unread and forgets it if the mailbox is at that MODSEQ.
  Result<void> refresh_expecting(ModSeq modseq);
  // Saves memory until the next refresh. Meanwhile each read costs one more.
  void forget_tail() { tail_.reset(); }

  const MailboxRef& ref() const { return ref_; }
  const MailboxHeader& header() const { return header_; }
  const UidSet& uids() const { return uids_; }
  const std::vector<Removal>& removals() const { return removals_; }

  // Those of `wanted` that exist. Some may have newer flags, and those expunged since may be left out.
  Result<Messages> read(const UidSet& wanted);
  // The same in batches of bounded size. The visitor may suspend, but must not refresh this view.
  Result<void> visit(const UidSet& wanted, const Visitor& visitor);

  // All messages that are newer than `modseq`, and perhaps others.
  UidSet maybe_changed_since(ModSeq modseq) const;
  // Likewise for those of the shards whose counts are `wanted`.
  UidSet in_shards(const std::function<bool(const MailboxCounts&)>& wanted) const;
  // All that were expunged after `modseq`; where the log no longer reaches so far, all that ever were.
  Result<UidSet> vanished_since(ModSeq modseq);

 private:
  MailboxView(Context& context, const MailboxRef& ref, bool remains)
      : context_(&context), ref_(ref), remains_(remains) {}

  Result<void> load(bool with_gaps);

  Context* context_;
  MailboxRef ref_;
  bool remains_;
  MailboxHeader header_;
  std::shared_ptr<const Messages> tail_;
  UidSet uids_;
  std::vector<Removal> removals_;
};

}  // namespace restante::mail
