#pragma once

#include <cstdint>
#include <vector>

#include "core/coord/salvage.h"
#include "core/mail/account/account.h"
#include "core/mail/blob/blob.h"

// The submission list names an account's submissions by their copies. It lives in the account object, so the
// write that closes an account also shuts out new submissions. A name enters after its record is made and
// before its copy is, and stays until the record is discarded. Writes are deferred.
namespace restante::jobs::submissions {

// Errc::over_quota if it holds `limit` already, and the errors of AccountEdit::check_open().
Result<void> add_to_list(mail::Account& account, const mail::Blob& copy, std::uint32_t limit);
// Removes the copy and then its name. Fine if they are gone.
Result<void> remove_from_list(mail::Account& account, const mail::Blob& copy);
Result<std::vector<mail::Blob>> read_submission_list(mail::Account& account);
Result<std::vector<ObjectId>> listed_chunks(mail::Account& account);

// After this, a name without a record is damage, and not the late write of a submit that has failed.
Result<void> note_acceptance(mail::Account& account, const mail::Blob& copy);
Result<bool> is_accepted(mail::Account& account, const mail::Blob& copy);

// Removes only the name, and leaves the copy as an orphan.
Result<void> disown(mail::Account& account, const mail::Blob& copy);

void recount_list(coord::Remains& account);

}  // namespace restante::jobs::submissions
