#include "scenarios/harness/setup.h"

#include "scenarios/scenario.h"

namespace restante::scenarios {

Setup Setup::draw(Backend backend, Random& random) {
  Setup setup{.backend = backend, .servers = random.between(2, 3)};
  if (random.one_in(8)) {
    if (!random.one_in(4)) setup.limits.directory_shards = 2;  // Each scrub reads them all.
    return setup;
  }
  const auto up_to = [&](unsigned bits) { return static_cast<std::uint32_t>(draw_magnitude(random, bits)); };
  mail::Limits& limits = setup.limits;
  limits.chunk_bytes = 200 * up_to(5);
  limits.shard_uids = up_to(4);
  limits.directory_shards = up_to(2);
  limits.fold_at = up_to(3);
  limits.max_tail = limits.fold_at + up_to(3) - 1;
  limits.fold_bytes = 128ULL * limits.shard_uids;
  limits.log_entries = random.one_in(4) ? up_to(3) : limits.log_entries;
  limits.vanished_entries = up_to(3);
  limits.batch_messages = 2 * up_to(4);
  limits.page_blobs = 4 * up_to(5);
  limits.scanned_uids = limits.shard_uids;
  limits.cached_objects = up_to(4);
  limits.linger = 100us * up_to(9);
  if (random.one_in(4)) limits.undo_time = 0s;
  limits.removed_page_bytes = 100ULL * up_to(5);
  if (random.one_in(4)) limits.removed_record_bytes = 200ULL * up_to(5);
  limits.history_page_events = 4 * up_to(5);
  if (random.one_in(4)) limits.history_bytes = 200ULL * up_to(4);
  limits.pack_bytes = 500 * up_to(5);
  limits.block_bytes = 200 * up_to(6);
  limits.packed_blob_bytes = random.one_in(8) ? 1000 : limits.packed_blob_bytes;
  limits.pack_at = up_to(2);
  limits.merge_at = 1 + up_to(2);
  limits.cached_block_bytes = 256UZ * up_to(6);
  setup.embedded.reserve_bytes = 64 << 10;
  setup.embedded.inline_bytes = 64UZ * up_to(6);
  setup.embedded.backlog_bytes = 4096UZ * up_to(8);
  setup.embedded.tidy_delay = 1ms * up_to(8);
  setup.embedded.log_bytes = 4096ULL * up_to(7);
  setup.embedded.log_block_bytes = 64 * up_to(3);
  if (!random.one_in(4)) setup.embedded.log_lifetime = 4ms * up_to(10);
  return setup;
}

void Setup::draw_packing(Random& random) {
  search.packs = true;
  search.batch_changes = static_cast<std::uint32_t>(2 * draw_magnitude(random, 3));
  search.delay = 1ms * draw_magnitude(random, 6);
}

search::Options Setup::draw_indexing(Random& random) {
  search::Options options;
  options.batch_changes = static_cast<std::uint32_t>(draw_magnitude(random, 3));
  options.delay = 1ms * draw_magnitude(random, 6);
  if (random.one_in(8)) return options;
  options.cache_bytes = draw_magnitude(random, 18);
  options.text_bytes = 150 * draw_magnitude(random, 6);
  options.flush_bytes = 2000 * draw_magnitude(random, 5);
  options.piece_bytes = 200 * static_cast<std::uint32_t>(draw_magnitude(random, 6));
  options.tuning = {.block_bytes = 8 * draw_magnitude(random, 8),
                    .pack_bytes = 64 * draw_magnitude(random, 8),
                    .smallest_tier_bytes = draw_magnitude(random, 12),
                    .merge_width = random.between(2, 5)};
  options.lent_runs = options.tuning.merge_width * options.batch_changes / 2;
  return options;
}

}  // namespace restante::scenarios
