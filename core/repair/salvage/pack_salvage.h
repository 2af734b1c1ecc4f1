#pragma once

#include "core/coord/salvage.h"
#include "core/mail/account/account.h"
#include "core/mail/pack/packed_page.h"
#include "core/repair/report.h"

// A pack says which blobs it holds, so what a holder page says of packs can be made again.
namespace restante::repair {

struct PackName {
  std::uint32_t page = 0;
  mail::PackId id = 0;
};
std::optional<PackName> pack_named(const ObjectId& object);

// For the salvage of a holder page. A page that `is_outdated` has a sound tally, and lacks keys all the same.
Result<void> salvage_places(mail::Account& account, std::uint32_t page, coord::Remains& remains,
                            bool is_outdated);

// Looks among the `listed` objects for a pack that no page names, and that has mail which cannot be read
// elsewhere. Then its page was put back, and is salvaged. Returns whether it has found one.
Result<bool> check_for_lost_packs(mail::Account& account, const std::string& name,
                                  const std::vector<ObjectId>& listed, Report& report);

// For an account that has lost records, and so may have forgotten whole pages: gives all blobs of the
// `listed` packs a place, unless they have one.
Result<void> adopt_packs(mail::Account& account, const std::vector<ObjectId>& listed);

// For each, whether it is sure to be neither loose nor in a pack.
Result<std::vector<bool>> are_gone(mail::Account& account, std::span<const mail::Blob> blobs);

}  // namespace restante::repair
