#include "core/placement/verify.h"

#include "core/placement/check.h"

namespace restante::placement {
namespace {

std::vector<std::string> differences_between(Manifest one, const Manifest& other) {
  std::vector<std::string> names;
  for (const auto& [name, digest] : other) {
    const auto twin = one.extract(name);
    if (!twin || twin.mapped() != digest) names.push_back(name);
  }
  names.reserve(names.size() + one.size());
  for (const auto& [name, digest] : one) names.push_back(name);
  return names;
}

}  // namespace

bool Verification::is_sound() const {
  return (!copy || copy->found == expected) && (!source || source->found == expected);
}

Result<Verification> verify(const Pools& pools, bool source_only, const Progress& progress) {
  const Fence fence = TRY(Fence::read(pools));
  TRY(check_mark(pools, fence.live));
  const std::optional<Digest> expected = fence.move ? fence.move->copied : fence.arrived;
  if (!expected)
    return fail(Errc::not_found, fence.move ? "the copy is unfinished" : "this store has never moved");
  if (source_only && !fence.move && !fence.quarantine) return fail(Errc::not_found, "there is no quarantine");

  Verification result{.expected = *expected};
  Manifest copied;
  if (!source_only) {
    const Place place = fence.move ? fence.move->target : fence.live;
    copied = TRY(read_manifest(pools, place, progress));
    result.copy = {place, digest_of(copied)};
  }
  if (fence.move || fence.quarantine) {
    const Place place = fence.move ? fence.live : fence.quarantine->place;
    const Manifest left = TRY(read_manifest(pools, place, progress));
    result.source = {place, digest_of(left)};
    if (!source_only) result.differences = differences_between(std::move(copied), left);
  }
  return result;
}

}  // namespace restante::placement
