#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/wire/dates.h"

// The line that begins a message in an mbox: "From SENDER Sun Feb  4 09:05:00 2024", or what programs make of
// it.
namespace restante::transfer {

// How far the clocks of this machine were ahead of UTC when they showed that time.
using LocalZone = std::function<std::chrono::seconds(std::chrono::local_seconds)>;

// A date without a zone is a local one, to those who write it and to Dovecot. With no `zone`, that is UTC.
std::optional<wire::DateTime> date_in_from_line(std::string_view line, const LocalZone& zone = {});
std::string from_line(const wire::DateTime& received);

// Whether the line at the start of `text` begins a message, rather than being prose that nobody has quoted.
bool begins_message(std::string_view text, bool follows_blank_line);

// The name of the header field on this line; else empty.
std::string_view field_name_in(std::string_view line);

// "From " behind any number of ">", which a writer adds one to, and a reader takes one from.
bool needs_quoting(std::string_view line);

}  // namespace restante::transfer
