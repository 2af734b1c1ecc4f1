#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/mail/ids.h"
#include "io/result.h"

namespace restante::jobs {

// A message that background work owes to a user. Its sender keeps a record of that debt, and clears it once a
// PostNotice has succeeded.
struct Notice {
  using Sink = std::function<void(std::string_view)>;

  mail::AccountId account;
  mail::BlobId id;  // The same in every attempt. It becomes the message's lasting id.
  // Has the record keep the first UID that it is ever offered, and returns that. None once nothing is owed.
  std::function<Result<std::optional<mail::Uid>>(mail::Uid offered)> agree_on_first_uid;
  std::function<Result<void>(const Sink&)> write;
};

// On success the notice has reached the INBOX, durably. After any failure, call it again.
using PostNotice = std::function<Result<void>(const Notice&)>;

}  // namespace restante::jobs
