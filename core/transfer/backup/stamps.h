#pragma once

#include <cstdint>

#include "core/mail/account/account.h"

// A backup copies only what has a higher MODSEQ than its last image. That holds as long as the account has
// gone on from there, and not in a store that was put back and has given out the same MODSEQs again. So after
// it has read an account, a backup leaves a random stamp in both. An account that lacks the image's stamp is
// compared in full.
namespace restante::transfer {

Result<bool> has_stamp(mail::Account& account, std::uint64_t stamp);

// Deferred. The account keeps the last few, for those who back up into several repositories.
Result<std::uint64_t> leave_stamp(mail::Account& account, std::uint64_t replaced);

}  // namespace restante::transfer
