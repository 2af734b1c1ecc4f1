#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace restante::mime {

struct Address {
  enum class Kind : std::uint8_t { mailbox, group_begins, group_ends };

  std::string spec() const { return domain.empty() ? local : local + '@' + domain; }

  Kind kind = Kind::mailbox;
  std::string name;  // Of the person or the group, with its encoded words as they are.
  std::string route;
  std::string local;  // These two are empty where they are missing.
  std::string domain;
};

// Makes the best of any text. Every group that begins also ends.
void for_each_address(std::string_view text, const std::function<void(const Address&)>& visit);
// Those of a Message-ID, In-Reply-To or References field, without brackets and quotes.
std::vector<std::string> parse_message_ids(std::string_view text);

}  // namespace restante::mime
