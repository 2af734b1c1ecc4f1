#include "core/chunks/copy_plan.h"

#include <algorithm>

#include "io/scheduler.h"

namespace restante::chunks {

std::vector<SizedChunk> plan_copies(std::vector<SizedChunk> uncopied, std::uint64_t room,
                                    const Witnesses* peers) {
  if (space_for(uncopied) <= room) {
    return offload([&] {
      std::ranges::stable_sort(uncopied, {}, [](const SizedChunk& chunk) { return chunk.address.shard(); });
      return std::move(uncopied);
    });
  }
  if (peers == nullptr) return {};

  std::vector<std::pair<Witnesses::Nearness, std::size_t>> order;
  order.reserve(uncopied.size());
  for (const SizedChunk& chunk : uncopied) {
    order.emplace_back(peers->nearness_to(chunk.address), order.size());
    if (order.size() % 4096 == 0) yield();
  }
  return offload([&] {
    std::ranges::sort(order);
    std::vector<SizedChunk> closest;
    for (const auto& [nearness, place] : order) {
      if (space_for(uncopied[place].bytes) > room) break;
      room -= space_for(closest.emplace_back(uncopied[place]).bytes);
    }
    return closest;
  });
}

std::vector<std::span<const SizedChunk>> cut_into_batches(std::span<const SizedChunk> chunks,
                                                          std::size_t most_chunks,
                                                          std::uint64_t enough_bytes) {
  std::vector<std::span<const SizedChunk>> batches;
  while (!chunks.empty()) {
    std::size_t count = 0;
    std::uint64_t bytes = 0;
    do {
      bytes += space_for(chunks[count++].bytes);
    } while (count < std::min(chunks.size(), most_chunks) && bytes < enough_bytes);
    batches.push_back(chunks.first(count));
    chunks = chunks.subspan(count);
  }
  return batches;
}

}  // namespace restante::chunks
