#pragma once

#include <functional>
#include <memory>

#include "core/mail/mailbox/mailbox_edit.h"

namespace restante::mail {

// Which backlog a commit adds to, and so may have to wait for.
enum class Effect : std::uint8_t { writes, removes };

// The writing side of a mailbox: a handle, cheap to make and to copy. Writes are deferred, with the errors of
// GuardedObject::update(). Errc::not_found means that the mailbox has been deleted.
class Mailbox {
 public:
  using Edit = std::function<Result<void>(MailboxEdit&)>;

  Mailbox(Context& context, const MailboxRef& ref);

  const MailboxRef& ref() const { return ref_; }
  Result<void> create(std::uint32_t uid_validity);  // Fine if it exists.
  Result<MailboxHeader> read_header();              // Settled.
  // The header as it was at some earlier time. Usually costs nothing.
  Result<MailboxHeader> recall_header();

  // Errc::conflict unless the fence stands at `fence`. Use MailboxChange, which knows what that is for.
  Result<void> commit(std::uint64_t fence, const Edit& edit, Effect effect);
  Result<void> raise_fence();
  // The UIDs below `end` that no earlier call has been given.
  Result<UidSet> claim_recent(Uid end);
  // For what changes no message.
  Result<void> amend_header(const std::function<Result<void>(MailboxHeader&)>& amend);

  // Moves the tail into the shards, and hands removed messages to the recovery area or releases their blobs.
  // Anyone may, at any time, and be interrupted anywhere.
  Result<void> fold();

 private:
  struct Backlog {
    MailboxHeader header;
    Messages tail;
    std::vector<Removal> removals;
  };

  Result<void> fold_in_background();
  Result<void> fold_tail();
  Result<Backlog> read_backlog();
  static Backlog take_oldest(Backlog& backlog, std::uint64_t bytes);
  Result<void> trim_tail(const Backlog& folded);
  Result<void> fold_range_edits();
  Result<void> release_removals();

  Context* context_;
  MailboxRef ref_;
  std::shared_ptr<coord::GuardedObject> head_;
};

std::unexpected<Error> no_such_mailbox();

// For a mailbox that has been active and whose header is missing: Errc::corrupt unless it has been deleted.
std::unexpected<Error> explain_missing_head(Context& context, const MailboxRef& ref);

template <class T>
Result<T> unless_lost(Context& context, const MailboxRef& ref, Result<T> from_head) {
  return failed_with(from_head, Errc::not_found) ? explain_missing_head(context, ref) : std::move(from_head);
}

// Errc::corrupt if the head is older than `registered`, a MODSEQ that the registry had before the head was
// read.
Result<void> check_not_put_back(const MailboxRef& ref, const MailboxHeader& header, ModSeq registered);

// Of a scan for the removals, of the same moment as the header.
Result<std::vector<Removal>> removals_in(const MailboxRef& ref, const MailboxHeader& header,
                                         const Page& page);

std::unexpected<Error> damaged_head(const MailboxRef& ref, std::string_view how);
// Each gives no_such_mailbox() where there is no such header.
Result<MailboxHeader> header_in(const ObjectView& head);
Result<MailboxHeader> header_in(coord::Draft& head);
Result<MailboxHeader> unless_retired(Result<MailboxHeader> header);

}  // namespace restante::mail
