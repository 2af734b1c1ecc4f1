#pragma once

#include <cstdint>
#include <string>

#include "core/mail/ids.h"
#include "io/clock.h"

namespace restante::delivery {

struct QuotaWarningText {
  std::string as_mail() const;

  std::string user;
  std::uint32_t level = 0;
  mail::Usage used;
  mail::Usage quota;
  mail::BlobId id;
  std::string hostname;
  WallTime date;
};

}  // namespace restante::delivery
