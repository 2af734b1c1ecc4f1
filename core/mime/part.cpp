#include "core/mime/part.h"

#include <array>

#include "io/text.h"

namespace restante::mime {

std::optional<Field> field_named(std::string_view name) {
  static constexpr std::array<std::string_view, 19> names = {"content-type",
                                                             "content-transfer-encoding",
                                                             "content-id",
                                                             "content-description",
                                                             "content-md5",
                                                             "content-disposition",
                                                             "content-language",
                                                             "content-location",
                                                             "date",
                                                             "subject",
                                                             "message-id",
                                                             "in-reply-to",
                                                             "references",
                                                             "from",
                                                             "sender",
                                                             "reply-to",
                                                             "to",
                                                             "cc",
                                                             "bcc"};
  const auto* const found =
      std::ranges::find_if(names, [&](std::string_view known) { return equals_ignoring_case(known, name); });
  return found == names.end() ? std::nullopt : std::optional(static_cast<Field>(found - names.begin()));
}

std::string_view Part::value(Field field) const {
  const auto found = values.find(field);
  return found == values.end() ? std::string_view() : found->second;
}

TypedValue Part::content_type() const {
  TypedValue type = TypedValue::parse(value(Field::content_type));
  return type.type.empty() || type.subtype.empty() ? TypedValue{"text", "plain"} : type;
}

std::string Part::encoding_name() const {
  const std::string name = TypedValue::parse(value(Field::content_transfer_encoding)).type;
  return name.empty() ? "7bit" : name;
}

Encoding Part::encoding() const {
  const std::string name = encoding_name();
  if (name == "base64") return Encoding::base64;
  if (name == "quoted-printable") return Encoding::quoted_printable;
  return name == "7bit" || name == "8bit" || name == "binary" ? Encoding::none : Encoding::unknown;
}

// Only message/global may be encoded (RFC 6532). Another that claims quoted-printable is readable as it is.
bool Part::is_encoded_message() const {
  if (kind != Kind::message) return false;
  return encoding() == Encoding::base64 ||
         (encoding() == Encoding::quoted_printable && content_type().subtype == "global");
}

void Part::empty_encoded_messages() {
  if (is_encoded_message())
    children = {{.header_offset = body_offset, .body_offset = body_offset, .end = body_offset}};
  for (Part& child : children) child.empty_encoded_messages();
}

}  // namespace restante::mime
