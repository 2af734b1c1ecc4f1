#include "core/sieve/variables.h"

#include <fmt/core.h>

#include "core/sieve/options.h"

namespace restante::sieve {

std::string_view Variables::get(std::string_view name) const {
  if (const std::optional<std::size_t> number = parse_number<std::size_t>(name))
    return *number < matches_.size() ? first_bytes(matches_[*number], most_bytes_) : "";
  const Values& values = take_global(name) ? globals_ : own_;
  const auto found = values.find(name);
  return found == values.end() ? std::string_view() : found->second;
}

Result<void> Variables::set(std::string_view name, std::string_view value) {
  Values& values = take_global(name) ? globals_ : own_;
  values[std::string(name)] = first_bytes(value, most_bytes_);
  if (values.size() <= max_variables) return {};
  return fail(Errc::too_large, fmt::format("a script has at most {} variables", max_variables));
}

Result<void> Variables::make_global(const std::string& name) {
  if (own_.contains(name)) return fail(Errc::invalid, shown(name) + " has been set before it is made global");
  global_names_.insert(name);
  return {};
}

}  // namespace restante::sieve
