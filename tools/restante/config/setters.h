#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <filesystem>
#include <functional>
#include <map>

#include "io/ip_address.h"
#include "io/network.h"

// The kinds of value that a key of the configuration file can take.
namespace restante::program {

namespace fs = std::filesystem;

using Setter = std::function<Result<void>(const toml::node&)>;
using Keys = std::map<std::string, Setter>;

Result<void> apply_table(const toml::table& table, const std::string& prefix, const Keys& keys);

Result<std::string> text_of(const toml::node& node);
Setter text(std::string& target);
Setter path(std::string& target, const fs::path& base);
Setter endpoint(std::optional<Endpoint>& target, const fs::path& base);
Setter socket_path(std::optional<Endpoint>& target, const fs::path& base);
Setter seconds(Duration& target, std::int64_t least, std::int64_t most = 100'000'000);
Setter truth(bool& target);
Setter each(Setter of_item);
Setter one_more_network(std::vector<Subnet>& target);
Setter one_more_text(std::vector<std::string>& target);

template <class T>
Setter number(T& target, std::int64_t least, std::int64_t most) {
  return [&target, least, most](const toml::node& node) -> Result<void> {
    const std::int64_t value = node.value_exact<std::int64_t>().value_or(-1);
    if (value < least || value > most) {
      return fail(Errc::invalid, fmt::format("expected a whole number from {} to {}", least, most));
    }
    target = T(value);
    return {};
  };
}

// A number of bytes, or a size such as "5G".
Result<std::uint64_t> size_of(const toml::node& node, std::int64_t least, std::int64_t most);
template <class T>
Setter bytes(T& target, std::int64_t least, std::int64_t most) {
  return [&target, least, most](const toml::node& node) -> Result<void> {
    target = T(TRY(size_of(node, least, most)));
    return {};
  };
}

template <class Choice>
Setter one_of(Choice& target, std::string_view off, std::string_view on) {
  return [&target, off, on](const toml::node& node) -> Result<void> {
    const auto given = node.value_or(std::string_view());
    if (given != off && given != on)
      return fail(Errc::invalid, fmt::format("expected {:?} or {:?}", off, on));
    target = Choice(given == on);
    return {};
  };
}

}  // namespace restante::program
