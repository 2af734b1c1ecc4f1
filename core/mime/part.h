#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/mime/parameters.h"
#include "core/mime/transfer_encoding.h"

namespace restante::mime {

// The header fields that a Part keeps. The numbers are stored.
enum class Field : std::uint8_t {
  content_type,
  content_transfer_encoding,
  content_id,
  content_description,
  content_md5,
  content_disposition,
  content_language,
  content_location,
  // Only of a message.
  date,
  subject,
  message_id,
  in_reply_to,
  references,
  // Of these, several count as one list.
  from,
  sender,
  reply_to,
  to,
  cc,
  bcc,
};

std::optional<Field> field_named(std::string_view name);

// A message or a part of one, and where it is in the message's bytes.
struct Part {
  enum class Kind : std::uint8_t { leaf, multipart, message };  // A message part has one child.

  static auto fields(auto& self) {
    return std::tie(self.kind, self.header_offset, self.body_offset, self.end, self.lines, self.values,
                    self.children);
  }
  bool operator==(const Part&) const = default;

  std::string_view value(Field field) const;  // Empty if there is none.
  TypedValue content_type() const;            // text/plain, unless it names a valid one.
  std::string encoding_name() const;          // In lower case; "7bit" if it names none.
  Encoding encoding() const;
  // Then its child is empty, since a child is a range of the bytes as they are.
  bool is_encoded_message() const;
  void empty_encoded_messages();  // Makes that so, here and in all parts within.

  Kind kind = Kind::leaf;
  std::uint64_t header_offset = 0;
  std::uint64_t body_offset = 0;
  std::uint64_t end = 0;
  std::uint64_t lines = 0;              // Of the body.
  std::map<Field, std::string> values;  // Unfolded, and otherwise as they were sent.
  std::vector<Part> children;
};

}  // namespace restante::mime
