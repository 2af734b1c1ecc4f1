#include "tools/restante/migrate/config_text.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

namespace restante::program {

void ConfigText::add_line(const std::string& section, const std::string& line) {
  const auto is_it = [&](const auto& it) { return it.first == section; };
  if (std::ranges::none_of(sections_, is_it)) add_section(section);
  std::find_if(sections_.rbegin(), sections_.rend(), is_it)->second += line + '\n';
}

void ConfigText::set_text(const std::string& key, const std::string& text, const std::string& comment) {
  if (!text.empty()) set_value(key, toml_string(text), comment);
}

void ConfigText::set_value(const std::string& key, const std::string& value, const std::string& comment) {
  const std::size_t dot = key.rfind('.');
  add_line(dot == std::string::npos ? "" : '[' + key.substr(0, dot) + ']',
           key.substr(dot + 1) + " = " + value + (comment.empty() ? "" : "    # " + comment));
}

std::string ConfigText::text() const {
  std::string all;
  for (const auto& [section, lines] : sections_)
    all += section.empty() ? lines : fmt::format("\n{}\n{}", section, lines);
  return all;
}

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), toml_string);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace restante::program
