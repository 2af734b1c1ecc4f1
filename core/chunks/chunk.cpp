#include "core/chunks/chunk.h"

#include "io/scheduler.h"

namespace restante::chunks {

Verdict verdict_of(const Content& content) {
  if (content) return Verdict::good;
  if (content.error().code == Errc::corrupt) return Verdict::wrong;
  return content.error().code == Errc::not_found ? Verdict::absent : Verdict::unreadable;
}

void check_hashes(std::span<const Address> addresses, std::span<Content> contents,
                  const std::function<std::string(const Address&)>& place_of) {
  const auto find_wrong = [&] {
    std::vector<std::size_t> wrong;
    for (std::size_t i = 0; i < contents.size(); ++i) {
      const Content& content = contents[i];
      if (content && (content->size() > max_chunk_bytes || Address::hash(*content) != addresses[i]))
        wrong.push_back(i);
    }
    return wrong;
  };
  std::size_t bytes = 0;
  for (const Content& content : contents) bytes += content ? content->size() : 0;
  for (const std::size_t i : bytes > worth_offloading ? offload(find_wrong) : find_wrong())
    contents[i] = fail(Errc::corrupt, place_of(addresses[i]) + " does not match its address");
}

std::vector<Address> addresses_of(std::span<const Chunk> chunks) {
  std::vector<Address> addresses;
  addresses.reserve(chunks.size());
  for (const Chunk& chunk : chunks) addresses.push_back(chunk.address);
  return addresses;
}

}  // namespace restante::chunks
