#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/stream_reader.h"

namespace restante::wire {

// What comes before the body of a request or a response.
struct HttpHead {
  std::string_view field(
      const std::string& name) const;  // By its name in lower case. Empty if there is none.

  std::string method;
  std::string path;  // Still percent-encoded, as is the query.
  std::string query;
  unsigned status = 0;
  std::map<std::string, std::string> fields;
  std::optional<std::uint64_t> body_bytes;  // None if the body comes in chunks.
};

// Reads one request or response. Errc::invalid or Errc::too_large for a bad one, and else the Stream's
// errors.
class HttpReader : Pinned {
 public:
  enum class Of : std::uint8_t { request, response };

  HttpReader(StreamReader& input, Of kind);
  ~HttpReader();

  Result<HttpHead> head();
  Result<std::string> piece();  // The next of the body; empty at its end.
  Result<std::string> body(std::size_t limit);
  bool is_done() const;

  class Parser;

 private:
  Result<void> advance();

  StreamReader& input_;
  std::unique_ptr<Parser> parser_;
  std::string unparsed_;
};

// The head of a response, after which the connection closes. Each of `more_fields` ends in CRLF.
std::string http_response_head(std::string_view status, std::size_t body_bytes,
                               std::string_view type = "text/plain; charset=utf-8",
                               std::string_view more_fields = "");
std::string http_status(unsigned code);  // Such as "404 Not Found".

// As one segment of a path, or one name or value of a query.
std::string percent_encoded(std::string_view text);

}  // namespace restante::wire
