#pragma once

#include <string>
#include <string_view>

namespace restante::mime {

// The pieces of a structured header field (RFC 5322). Each removes what it reads from `text`, and takes one
// that is never closed to run to the end.

std::string take_quoted(std::string_view& text);  // At a '"'.
// Skips white space and comments. Returns the text of the last comment.
std::string skip_comments(std::string_view& text);
// Up to white space, a comment, or one of `ends`.
std::string_view take_atom(std::string_view& text, std::string_view ends);

}  // namespace restante::mime
