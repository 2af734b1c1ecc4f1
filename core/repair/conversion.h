#pragma once

#include "core/mail/context.h"

namespace restante::repair {

// Gives the records of 0.1.0 their seals and tallies, and adds what repairs rest on: each account's identity,
// its list of holder pages, and the text of its mailbox names. Then it marks the store as converted. Messages
// stay as they are, since they have always had checksums.
//
// Each step is a guarded write that changes nothing for a reader. So it is safe beside any other work, and
// goes on where it was cut short. Errc::busy while another process is at it.
Result<void> convert_store(mail::Context& context);

// The same until it is done, or the fiber is cancelled.
void keep_converting(mail::Context& context);

}  // namespace restante::repair
