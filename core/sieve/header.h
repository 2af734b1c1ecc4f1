#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/port.h"

namespace restante::sieve {

// To keep a header without its list of fields, which can be eight times as large.
using HeaderBytes = std::shared_ptr<const std::string>;

// The fields of a message or a part, without the empty line behind them.
class Header : Pinned {
 public:
  struct Field {
    std::string value() const;  // Unfolded and trimmed.
    std::string text() const;   // That value in UTF-8, with its encoded words decoded.

    std::string_view name;  // Empty for a line that is no field.
    std::string_view lines;
  };

  explicit Header(HeaderBytes bytes);
  explicit Header(std::string bytes) : Header(std::make_shared<const std::string>(std::move(bytes))) {}

  const std::string& bytes() const { return *bytes_; }
  const HeaderBytes& shared_bytes() const { return bytes_; }
  const std::vector<Field>& fields() const { return fields_; }
  std::vector<Field> all(std::string_view name) const;
  Field first(std::string_view name) const;  // An empty one if there is none.
  bool has(std::string_view name) const { return !first(name).lines.empty(); }
  std::string without(std::string_view name) const;

 private:
  HeaderBytes bytes_;
  std::vector<Field> fields_;
};

bool is_field_name(std::string_view name);

// Each gives ASCII in which the text stays text, whatever it holds.
std::string encode_words(std::string_view text);  // All of them, if any needs it.
// Folded, with its CRLF. Words that need no encoding stay, so an address is still one.
std::string text_field(std::string_view name, std::string_view text);

// For a value without control characters.
std::string folded_field(std::string_view name, std::string_view value);

}  // namespace restante::sieve
