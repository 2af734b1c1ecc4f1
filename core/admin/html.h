#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace restante::admin {

// Markup. Whatever else is put into a page turns into text on the way, so escaping cannot be forgotten.
class Html {
 public:
  Html() = default;
  // NOLINTBEGIN(*-explicit-*): these are that way.
  Html(std::string_view text);
  Html(const std::string& text) : Html(std::string_view(text)) {}
  Html(const char* text) : Html(std::string_view(text)) {}
  // NOLINTEND(*-explicit-*)
  static Html trusted(std::string markup);

  Html& operator+=(const Html& more);
  friend Html operator+(Html first, const Html& second) { return first += second; }
  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

// `opening` is the element's name with any attributes, and is trusted.
Html element(std::string_view opening, const Html& content);
Html void_element(std::string_view opening);  // One without an end, such as an input.
// For an opening, with a space before it. The value stays text.
std::string attribute(std::string_view name, std::string_view value);

// A heading that begins with ">" is of a column of numbers. Without rows it is the text `if_empty`.
Html table(std::initializer_list<std::string_view> headings, const std::vector<std::vector<Html>>& rows,
           std::string_view if_empty);

}  // namespace restante::admin
