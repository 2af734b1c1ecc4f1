#pragma once

#include <string>
#include <vector>

#include "io/stream_reader.h"

// RFC 5804, section 4.
namespace restante::managesieve {

// An atom, a number or a string.
struct Word {
  std::string text;
  bool is_string = false;
};

// One line, with its literals. If `fault` is set, the line has been read to its end all the same.
struct Request {
  std::vector<Word> words;
  Result<void> fault;
};

// Strings past `most_bytes` in all are a fault of Errc::too_large. An error means that the rest of the input
// cannot be told apart from the request.
Result<Request> read_request(StreamReader& input, std::size_t most_bytes);

std::string as_string(std::string_view text);  // Quoted if that can be, and else a literal.
std::string as_literal(std::string_view text);

}  // namespace restante::managesieve
