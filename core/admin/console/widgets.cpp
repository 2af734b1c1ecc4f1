#include "core/admin/console/widgets.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/text.h"

namespace restante::admin::console {

std::string text_in(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found != object.end() && found->is_string() ? found->get<std::string>() : "";
}

std::uint64_t number_in(const Json& object, const char* name) { return object.at(name).get<std::uint64_t>(); }

Html time_of(std::string_view rfc3339) {
  std::string_view rest = rfc3339;
  const std::string_view day = take_until(rest, 'T');
  return element("time" + attribute("datetime", rfc3339), fmt::format("{} {}", day, take_until(rest, 'Z')));
}

Html isolated(std::string_view text) { return element("bdi", text); }

Html link(std::string_view address, const Html& label, bool is_current) {
  return element("a" + attribute("href", address) + (is_current ? " aria-current=page" : ""), label);
}

Html hint(const Html& text) { return element("p class=quiet", text); }

Html badge(std::string_view text, std::string_view tone) {
  return element("span" + attribute("class", fmt::format("badge {}", tone)), text);
}

Html success(std::string_view text) { return element(R"(p class="notice good" role=status)", text); }
Html alert(std::string_view text) { return element(R"(p class="notice bad" role=alert)", text); }

Html or_why_not(const Result<Html>& content) {
  return content ? *content : alert(fmt::format("This cannot be shown: {}.", content.error().message));
}

Html facts(const std::vector<std::pair<std::string_view, Html>>& named) {
  Html all;
  for (const auto& [name, value] : named) all += element("dt", name) + element("dd", value);
  return element("dl", all);
}

Html stacking(const Html& table) { return element("div class=stacks", table); }

Html text_field(std::string_view label, const std::string& name, const Fields& values,
                std::string_view more) {
  const Html input =
      void_element(fmt::format("input{}{} autocapitalize=none spellcheck=false {}", attribute("name", name),
                               attribute("value", value_in(values, name)), more));
  return element("label", element("span", label) + input);
}

Html checkbox(std::string_view label, const std::string& name, const Fields& values) {
  const Html input = void_element("input type=checkbox value=true" + attribute("name", name) +
                                  (value_in(values, name) == "true" ? " checked" : ""));
  return element("label class=check", input + label);
}

Html hidden_fields(const Fields& fields) {
  Html all;
  for (const auto& [name, value] : fields) {
    if (!value.empty())
      all += void_element("input type=hidden" + attribute("name", name) + attribute("value", value));
  }
  return all;
}

Html button(std::string_view label, bool is_main) {
  return element(is_main ? "button class=main" : "button", label);
}

Html query_form(std::string_view page, const Fields& hidden, const Html& content) {
  return element("form" + attribute("action", address_of(page)), hidden_fields(hidden) + content);
}

}  // namespace restante::admin::console
