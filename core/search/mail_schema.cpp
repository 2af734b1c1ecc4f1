#include "core/search/mail_schema.h"

#include <fmt/core.h>

#include "core/search/words.h"
#include "io/text.h"

namespace restante::search {
namespace {

using index::Field;

// Raise the number with any change to the fields, or to what becomes a term. Versions compare as text.
std::string own_version() { return "restante-mail/01/unicode-" + unicode_version(); }

std::vector<Field> fields_for(const Preparation& preparation) {
  const std::string analyzer = fmt::format("{} {} {}", own_version(), preparation.identifier_characters,
                                           preparation.skips_signatures ? "nosig" : "all");
  const auto text = [&](const char* name, float boost, std::uint8_t stored) {
    return Field{name,
                 index::FieldType::text,
                 static_cast<std::uint8_t>(Field::indexed | Field::multi_valued | stored),
                 boost,
                 analyzer,
                 index::IndexOptions::freqs};
  };
  return {{"id", index::FieldType::keyword, Field::stored},
          text("identifiers", 1, 0),
          text("header", 0.25, Field::stored),
          text("subject", 4, Field::stored),
          text("from", 3, Field::stored),
          text("sender", 1, Field::stored),
          text("reply-to", 1, Field::stored),
          text("to", 2, Field::stored),
          text("cc", 1, Field::stored),
          text("bcc", 1, Field::stored),
          text("body", 1, 0),
          {"unread", index::FieldType::keyword, Field::indexed, 1, "", index::IndexOptions::docs}};
}

}  // namespace

std::optional<index::FieldId> field::of(std::optional<mime::Field> named) {
  const auto* const found = std::ranges::find(of_envelope, named);
  return found == of_envelope.end()
             ? std::nullopt
             : std::optional(subject + static_cast<index::FieldId>(found - of_envelope.begin()));
}

index::Schema mail_schema(const Preparation& preparation, const index::TextSettings& text) {
  return {fields_for(preparation), "id", text};
}

Result<Preparation> preparation_of(const index::Schema& schema) {
  const auto body = std::ranges::find(schema.fields, "body", &Field::name);
  std::string_view analyzer = body == schema.fields.end() ? std::string_view() : body->analyzer;
  const std::string_view version = take_until(analyzer, ' ');
  if (version.starts_with("restante-mail/") && version < own_version())
    return fail(Errc::corrupt, "the index was built with older rules for words");
  const auto characters = parse_number<std::uint32_t>(take_until(analyzer, ' '));
  const Preparation preparation{analyzer == "nosig", characters.value_or(0)};
  if (schema.fields != fields_for(preparation))
    return fail(Errc::unsupported, "the index has the schema of a newer program");
  return preparation;
}

}  // namespace restante::search
