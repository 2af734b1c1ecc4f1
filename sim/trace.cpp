#include "sim/trace.h"

#include <algorithm>
#include <cstring>

#include "sim/seeded_random.h"

namespace restante::sim {

void Trace::record(Duration time, std::string_view who, std::string_view what) {
  absorb(static_cast<std::uint64_t>(time.count()));
  absorb(who);
  absorb(what);
  if (reader_) reader_(time, who, what);
}

void Trace::absorb(std::string_view bytes) {
  absorb(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(std::uint64_t)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], std::min(sizeof word, bytes.size() - at));
    absorb(word);
  }
}

std::uint64_t Trace::hash_of(std::string_view bytes) {
  Trace trace(nullptr);
  trace.absorb(bytes);
  return trace.hash();
}

void Trace::absorb(std::uint64_t number) { hash_ = SeededRandom::mix(hash_ + 1) ^ number; }

}  // namespace restante::sim
