#pragma once

#include "core/mail/account/account.h"
#include "core/search/service.h"

// Keeps an account's index in step with its mailboxes, beside deliveries and searches. Every commit is a true
// index of some of the mail, so the work can stop anywhere. An index that turns out damaged is started anew.
//   Errc::no_account  The account is gone.
namespace restante::search {

using Progress = std::function<void()>;  // Is called for each message that has been read.

// Does a share of `task`, and leaves in it what remains to do. Returns whether nothing does. New mail is
// taken a few flushes at a time, and a rebuild all at once.
//   Errc::busy  Someone else is at it.
Result<bool> advance_index(Service& service, mail::Account& account, Task& task,
                           const Progress& progress = nullptr);

// All of it, waiting for others where it must. On success the index holds all mail that was there at the
// call.
Result<void> complete_index(Service& service, mail::Account& account, Task task,
                            const Progress& progress = nullptr);

// Reads every byte. Errc::corrupt; fine if there is no index, or if it is only outdated.
Result<void> check_index(Service& service, const mail::AccountId& account);

// For an index that nobody keeps up. Errc::busy if someone does.
Result<void> empty_index(Service& service, const mail::AccountId& account);

// The newest commit and its files, into a storage that is empty. Errc::not_found if there is none.
Result<void> export_index(Service& service, const mail::AccountId& account, index::Storage& to);

}  // namespace restante::search
