#include "tools/restante/config/setters.h"

#include "core/auth/sources/profile.h"
#include "io/text.h"

namespace restante::program {
namespace {

// The keys and sections directly under `prefix`.
std::string known_under(const Keys& keys, const std::string& prefix) {
  std::string known;
  for (const auto& [key, setter] : keys) {
    if (!key.starts_with(prefix)) continue;
    const std::string name = key.substr(prefix.size(), key.find('.', prefix.size()) - prefix.size());
    if (!known.ends_with(", " + name)) known += ", " + name;
  }
  return known.erase(0, 2);
}

}  // namespace

Result<void> apply_table(const toml::table& table, const std::string& prefix, const Keys& keys) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    const std::string place = fmt::format("line {}: {:?}", key.source().begin.line, name);
    if (keys.contains(name)) {
      if (const Result<void> set = keys.at(name)(node); !set) return fail(place, set.error());
    } else if (const std::string inner = known_under(keys, name + "."); inner.empty()) {
      return fail(Errc::invalid,
                  fmt::format("{}: unknown key; known here: {}", place, known_under(keys, prefix)));
    } else if (node.is_table()) {
      TRY(apply_table(*node.as_table(), name + ".", keys));
    } else {
      return fail(Errc::invalid, fmt::format("{}: expected a section, with the keys {}", place, inner));
    }
  }
  return {};
}

Result<std::string> text_of(const toml::node& node) {
  std::string text = node.value_exact<std::string>().value_or("");
  if (text.empty() || std::ranges::any_of(text, is_control))
    return fail(Errc::invalid, "expected text in quotes");
  return text;
}

Result<std::uint64_t> size_of(const toml::node& node, std::int64_t least, std::int64_t most) {
  const std::uint64_t size = node.is_string()
                                 ? auth::parse_amount(node.value_or(std::string_view())).value_or(UINT64_MAX)
                                 : static_cast<std::uint64_t>(node.value_exact<std::int64_t>().value_or(-1));
  if (std::cmp_greater_equal(size, least) && std::cmp_less_equal(size, most)) return size;
  return fail(
      Errc::invalid,
      fmt::format(R"(expected a number from {} to {}, or a size such as "5G" between those)", least, most));
}

Setter text(std::string& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target = TRY(text_of(node));
    return {};
  };
}

Setter path(std::string& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    target = base / TRY(text_of(node));
    return {};
  };
}

Setter endpoint(std::optional<Endpoint>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    const auto port = node.value_exact<std::int64_t>();
    target = TRY(Endpoint::parse(port ? std::to_string(*port) : TRY(text_of(node))));
    if (target->is_unix()) target->path = base / target->path;
    return {};
  };
}

Setter socket_path(std::optional<Endpoint>& target, const fs::path& base) {
  return [&target, base](const toml::node& node) -> Result<void> {
    return path(target.emplace().path, base)(node);
  };
}

Setter seconds(Duration& target, std::int64_t least, std::int64_t most) {
  return [&target, least, most](const toml::node& node) -> Result<void> {
    std::chrono::seconds value{};
    TRY(number(value, least, most)(node));
    target = value;
    return {};
  };
}

Setter truth(bool& target) {
  return [&target](const toml::node& node) -> Result<void> {
    if (!node.is_boolean()) return fail(Errc::invalid, "expected true or false");
    target = node.value_or(false);
    return {};
  };
}

Setter each(Setter of_item) {
  return [of_item = std::move(of_item)](const toml::node& node) -> Result<void> {
    if (!node.is_array()) return of_item(node);
    for (const toml::node& item : *node.as_array()) TRY(of_item(item));
    return {};
  };
}

Setter one_more_network(std::vector<Subnet>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target.push_back(TRY(Subnet::parse(TRY(text_of(node)))));
    return {};
  };
}

Setter one_more_text(std::vector<std::string>& target) {
  return [&target](const toml::node& node) -> Result<void> {
    target.push_back(TRY(text_of(node)));
    return {};
  };
}

}  // namespace restante::program
