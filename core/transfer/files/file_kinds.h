#pragma once

#include <initializer_list>
#include <string_view>

// What the name and the start of a file say about it.
namespace restante::transfer {

// In either case, and never the whole name.
bool take_suffix(std::string_view& name, std::string_view suffix);
bool has_suffix(std::string_view name, std::initializer_list<std::string_view> suffixes);

// What mail programs keep beside their mail. A folder can have such a name too.
bool is_bookkeeping(std::string_view name);
// As MH names a message.
bool is_numbered(std::string_view name);
// Whether there is mail in a file that begins so, in whatever format.
bool holds_mail(std::string_view start);

}  // namespace restante::transfer
