#include "scenarios/harness/letters.h"

#include "core/codec/bytes.h"
#include "io/text.h"
#include "scenarios/scenario.h"
#include "sim/seeded_random.h"

namespace restante::scenarios {
namespace {
constexpr std::string_view subject = "Subject: letter ";
}

std::uint64_t Letters::write() {
  sim::SeededRandom random(texts_.size());
  std::string& letter = texts_.emplace_back(fmt::format("{}{}\r\n\r\n", subject, texts_.size() + 1));
  for (auto lines = 32 / draw_magnitude(random, 5); lines > 0; --lines) {
    letter.append(random.below(3), '.');
    letter += codec::to_hex(random.bytes(random.below(3) * 8)) + "\r\n";
  }
  return texts_.size();
}

Result<std::uint64_t> Letters::identify(std::string_view stored) const {
  stored.remove_prefix(std::min(stored.find(subject), stored.size()));
  const std::string_view line = stored.substr(0, stored.find('\r'));
  const auto number = parse_number<std::uint64_t>(line.substr(std::min(subject.size(), line.size())));
  if (!number || *number == 0 || *number > texts_.size())
    return violation("a message is there that nobody sent");
  if (stored != text(*number)) return violation("letter {} has changed", *number);
  return *number;
}

}  // namespace restante::scenarios
