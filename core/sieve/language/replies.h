#pragma once

#include "core/sieve/addresses.h"
#include "core/sieve/language/language.h"

// What vacation replies and notifications share.
namespace restante::sieve {

bool is_automatic(const Header& header);  // By Auto-Submitted (RFC 3834).

// The first of these that the user may send as, or else the recipient. It has the name of the very first.
Result<Address> own_address(Run& run, std::span<const Address> wished);

// Date, Message-ID, From, Subject, Auto-Submitted and more, for a mail that the run is about to add.
std::string opening_fields(const Run& run, const Address& from, std::string_view subject,
                           std::string_view auto_submitted);
std::string plain_text_body(std::string_view text);  // With its fields and the empty line.

std::string envelope_sender(const Situation& situation, const Sender& rule);

Tags fcc_tags();  // RFC 8580.
Result<std::optional<Filing>> fcc_of(Run& run, const Node& node);

}  // namespace restante::sieve
