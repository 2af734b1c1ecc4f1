#pragma once

#include "core/mail/account/directory.h"

// A name is awaited from when a restore has announced it until its account is there. Meanwhile its lookup is
// Errc::unavailable, so that its mail is neither bounced nor given to another account. The entry is a claim
// like that of Directory::add(), which takes it over. But no scrub undoes it.
namespace restante::mail {

bool is_awaited(const NameRecord& entry);

// By canonical name. Durable on success. It leaves a name alone that has ever had an entry.
Result<void> await_name(Context& context, const std::string& name);

}  // namespace restante::mail
