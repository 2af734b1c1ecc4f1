#include "core/wire/http.h"

#include <fmt/core.h>

#include <utility>
// Beast uses <utility> and does not include it.
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include "io/text.h"

namespace restante::wire {

namespace http = boost::beast::http;
using Code = boost::beast::error_code;
using Text = boost::beast::string_view;

class HttpReader::Parser : public Port {
 public:
  virtual std::size_t feed(std::string_view bytes, Code& code) = 0;  // Returns how many it has used.
  virtual bool has_head() const = 0;
  virtual bool has_all() const = 0;

  HttpHead head;
  std::string body;  // That has not been handed on.
};

namespace {

constexpr std::uint32_t max_head_bytes = 32U << 10;

std::string_view view_of(Text text) { return {text.data(), text.size()}; }

template <bool is_request>
class BeastParser final : public HttpReader::Parser, http::basic_parser<is_request> {
 public:
  BeastParser() {
    this->header_limit(max_head_bytes);
    this->body_limit(UINT64_MAX);
  }

  std::size_t feed(std::string_view bytes, Code& code) override {
    return this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), code);
  }
  bool has_head() const override { return this->is_header_done(); }
  bool has_all() const override { return this->is_done(); }

 private:
  void on_request_impl(http::verb, Text method, Text target, int, Code&) override {
    std::string_view rest = view_of(target);
    head.method = view_of(method);
    head.path = take_until(rest, '?');
    head.query = rest;
  }
  void on_response_impl(int status, Text, int, Code&) override {
    head.status = static_cast<unsigned>(status);
  }
  void on_field_impl(http::field, Text name, Text value, Code&) override {
    head.fields.emplace(to_lower(view_of(name)), view_of(value));
  }
  void on_header_impl(Code&) override {
    if (!this->chunked()) head.body_bytes = this->content_length().value_or(0);
  }
  std::size_t on_body_impl(Text bytes, Code&) override {
    body += view_of(bytes);
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Code& code) override {
    return on_body_impl(bytes, code);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Code&) override {}
  void on_finish_impl(Code&) override {}
};

}  // namespace

std::string_view HttpHead::field(const std::string& name) const {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view() : found->second;
}

HttpReader::HttpReader(StreamReader& input, Of kind) : input_(input) {
  if (kind == Of::request) {
    parser_ = std::make_unique<BeastParser<true>>();
  } else {
    parser_ = std::make_unique<BeastParser<false>>();
  }
}

HttpReader::~HttpReader() = default;

bool HttpReader::is_done() const { return parser_->has_all(); }

// Parses a little more, and waits for input only if it has to.
Result<void> HttpReader::advance() {
  Code code = http::error::need_more;
  if (!unparsed_.empty()) {
    code = {};
    unparsed_.erase(0, parser_->feed(unparsed_, code));
  }
  // The parser sets no limit to a chunk's head, or to the fields after the last chunk.
  if (code == http::error::header_limit ||
      (code == http::error::need_more && unparsed_.size() > max_head_bytes))
    return fail(Errc::too_large,
                fmt::format("the fields of an HTTP message have at most {} bytes", max_head_bytes));
  if (code == http::error::need_more) {
    unparsed_ += TRY(input_.some(SIZE_MAX));
  } else if (code) {
    return fail(Errc::invalid, "not HTTP: " + code.message());
  }
  return {};
}

Result<HttpHead> HttpReader::head() {
  while (!parser_->has_head()) TRY(advance());
  return parser_->head;
}

Result<std::string> HttpReader::piece() {
  while (parser_->body.empty() && !is_done()) TRY(advance());
  return std::exchange(parser_->body, {});
}

Result<std::string> HttpReader::body(std::size_t limit) {
  std::string all;
  while (!is_done() && std::max(all.size(), parser_->head.body_bytes.value_or(0)) <= limit)
    all += TRY(piece());
  if (is_done() && all.size() <= limit) return all;
  return fail(Errc::too_large, fmt::format("the body has at most {} bytes", limit));
}

std::string http_response_head(std::string_view status, std::size_t body_bytes, std::string_view type,
                               std::string_view more_fields) {
  return fmt::format("HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n{}Connection: close\r\n\r\n",
                     status, type, body_bytes, more_fields);
}

std::string http_status(unsigned code) {
  return fmt::format("{} {}", code, view_of(http::obsolete_reason(http::int_to_status(code))));
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = is_letter(c) || is_digit(c) || c == '-' || c == '_' || c == '.';
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

}  // namespace restante::wire
