#pragma once

#include "core/delivery/filtering/script_host.h"
#include "core/mail/account/tracking.h"

namespace restante::delivery {

// The mail that scripts send for one message. Rivals and an MTA's retries share an entry in the account's
// tracking, which names the one draft that is to go.
//
//   After      Durable                       A retry, or a rival
//   1 draft    a submission that is not due  makes its own; a worker discards the one that is left
//   2 claim    and the entry that names it   releases that draft; if it is gone, takes the entry over
//   3 release  the submission, due           the same, which changes nothing
//   4 confirm  the entry, without its draft  sends nothing
//
// A draft is discarded only while it is one, so it is never both released and replaced.
class Outbox : Pinned {
 public:
  // Stores the copy that :fcc asks for.
  using FileCopy = std::function<Result<void>(const sieve::Action&)>;

  Outbox(ScriptHost& host, sieve::Message& message, const sieve::Situation& situation)
      : host_(host), message_(message), situation_(situation) {}
  ~Outbox();  // Withdraws in the background what it has not released.

  // Step 1. It borrows `action`. Errc::refused if the mail cannot be sent, and trying again would not help.
  Result<void> draft(const sieve::Action& action, bool is_only_copy);
  Result<void> send(const FileCopy& file_copy);  // The other steps, for all drafts.

 private:
  struct Draft {
    const sieve::Action* action = nullptr;
    mail::BlobId id;
    std::optional<mail::Tracking> tracking;
    Duration period{};
    bool may_be_claimed = false;
    bool is_released = false;
  };

  Result<std::optional<sieve::Mark>> mark_of(const sieve::Action& action);
  Result<mail::BlobId> write(const sieve::Action& action, bool is_only_copy);
  Result<mail::TrackedEntry> claim(Draft& draft, const std::optional<mail::BlobId>& spent);
  Result<void> send(Draft& draft, const FileCopy& file_copy);

  ScriptHost& host_;
  sieve::Message& message_;
  const sieve::Situation& situation_;
  std::vector<Draft> drafts_;
};

}  // namespace restante::delivery
