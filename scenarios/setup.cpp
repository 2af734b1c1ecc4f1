#include "scenarios/setup.h"

#include "scenarios/scenario.h"

namespace restante::scenarios {

Setup Setup::draw(Backend backend, Random& random) {
  Setup setup{.backend = backend, .servers = random.between(2, 3)};
  if (random.one_in(8)) return setup;
  const auto up_to = [&](unsigned bits) { return static_cast<std::uint32_t>(draw_magnitude(random, bits)); };
  mail::Limits& limits = setup.limits;
  limits.chunk_bytes = 200 * up_to(5);
  limits.shard_uids = up_to(4);
  limits.directory_shards = up_to(2);
  limits.fold_at = up_to(3);
  limits.max_tail = limits.fold_at + up_to(3) - 1;
  limits.log_entries = random.one_in(4) ? up_to(3) : limits.log_entries;
  limits.vanished_entries = up_to(3);
  limits.batch_messages = 2 * up_to(4);
  limits.page_blobs = 4 * up_to(5);
  limits.cached_objects = up_to(4);
  limits.linger = 100us * up_to(9);
  setup.embedded.reserve_bytes = 64 << 10;
  setup.embedded.inline_bytes = 64UZ * up_to(6);
  setup.embedded.backlog_bytes = 4096UZ * up_to(8);
  setup.embedded.tidy_delay = 1ms * up_to(8);
  return setup;
}

}  // namespace restante::scenarios
