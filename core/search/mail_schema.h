#pragma once

#include <array>

#include "core/mime/part.h"
#include "core/search/options.h"

namespace restante::search {

// The fields of a mail index, in the order of its schema.
namespace field {
inline constexpr index::FieldId id = 0;
inline constexpr index::FieldId identifiers = 1;  // What the filter has taken out of the body.
inline constexpr index::FieldId header = 2;       // Stored as NAME:VALUE.
inline constexpr index::FieldId subject = 3;  // And the addresses after it, stored as texts_of() gives them.
inline constexpr index::FieldId body = 10;
inline constexpr index::FieldId unread = 11;  // Has a term if the index knows only some of the message.
inline constexpr index::FieldId count = 12;

inline constexpr std::array of_envelope = {mime::Field::subject,  mime::Field::from, mime::Field::sender,
                                           mime::Field::reply_to, mime::Field::to,   mime::Field::cc,
                                           mime::Field::bcc};
std::optional<index::FieldId> of(std::optional<mime::Field> named);  // If it has one of its own.
}  // namespace field

index::Schema mail_schema(const Preparation& preparation, const index::TextSettings& text);

// Its words were taken by older rules or split by an older Unicode, so it could miss some.
bool is_outdated(const index::Schema& schema);

//   Errc::unsupported  A newer program has made the schema.
//   Errc::corrupt      It is outdated.
Result<Preparation> preparation_of(const index::Schema& schema);

}  // namespace restante::search
