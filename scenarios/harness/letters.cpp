#include "scenarios/harness/letters.h"

#include "core/codec/bytes.h"
#include "io/text.h"
#include "scenarios/scenario.h"
#include "sim/seeded_random.h"

namespace restante::scenarios {
namespace {
constexpr std::string_view subject = "Subject: letter ";
}

std::uint64_t Letters::write(std::uint64_t wanted) {
  const std::uint64_t next = texts_.empty() ? 1 : texts_.rbegin()->first + 1;
  const std::uint64_t number = wanted == 0 || texts_.contains(wanted) ? next : wanted;
  sim::SeededRandom random(number - 1);
  std::string& letter = texts_[number] = fmt::format("{}{}\r\n\r\n", subject, number);
  for (auto lines = 32 / draw_magnitude(random, 5); lines > 0; --lines) {
    letter.append(random.below(3), '.');
    letter += codec::to_hex(random.bytes(random.below(3) * 8)) + "\r\n";
  }
  return number;
}

Result<std::uint64_t> Letters::identify(std::string_view stored) const {
  stored.remove_prefix(std::min(stored.find(subject), stored.size()));
  const std::string_view line = stored.substr(0, stored.find('\r'));
  const auto number = parse_number<std::uint64_t>(line.substr(std::min(subject.size(), line.size())));
  if (!number || !texts_.contains(*number)) return violation("a message is there that nobody sent");
  if (stored != text(*number)) return violation("letter {} has changed", *number);
  return *number;
}

}  // namespace restante::scenarios
