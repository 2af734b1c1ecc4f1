#pragma once

#include <functional>
#include <map>
#include <span>

#include "core/mail/account/directory.h"

namespace restante::repair {

// What the data pool held of an account's blobs, some time after it had noted `losses`.
struct BlobListing {
  struct Chunks {
    std::uint64_t count = 0;
    std::uint64_t end = 0;  // The highest number, plus one.
  };

  std::uint64_t losses = 0;
  std::map<mail::BlobId, Chunks> blobs;  // The loose ones.
  std::vector<ObjectId> packs;
};

// On Ceph a listing walks the whole pool even for one account, so accounts share one, as many as fit in
// `max_blobs`. An account whose header cannot be read is visited with that error.
using ListingVisitor = std::function<Result<void>(const mail::User&, const Result<BlobListing>&)>;
Result<void> for_each_blob_listing(mail::Context& context, std::span<const mail::User> users,
                                   const ListingVisitor& visit, std::size_t max_blobs = 4'000'000);

}  // namespace restante::repair
