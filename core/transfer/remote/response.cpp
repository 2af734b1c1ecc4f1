#include "core/transfer/remote/response.h"

#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_line_bytes = 1UZ << 20;
constexpr std::size_t max_string_bytes = 4096;
constexpr std::size_t max_text_bytes = 300;

Result<void> discard(std::string_view) { return {}; }

}  // namespace

std::string printable(std::string_view text) {
  std::string shown(trim(text).substr(0, max_text_bytes));
  std::ranges::replace_if(shown, [](char c) { return is_control(c) || !is_ascii(c); }, '?');
  return shown;
}

Result<void> Response::begin() { return begin_command(max_line_bytes); }

std::string Response::until(std::string_view stops) {
  std::string text;
  for (; peek() != '\0' && !stops.contains(peek()); take(peek())) text += peek();
  return text;
}

Result<std::string> Response::astring() {
  std::string text;
  const Sink keep = [&](std::string_view bytes) -> Result<void> {
    text += bytes;
    if (text.size() > max_string_bytes) return fail(Errc::too_large, "a name is too long");
    return {};
  };
  if (peek() == '"' || is_at_literal()) {
    TRY(stream_string(keep));
  } else {
    TRY(keep(TRY(ImapReader::astring())));
  }
  return text;
}

Result<void> Response::stream_string(const Sink& sink) {
  if (peek() == '"') return sink(TRY(quoted()));
  return stream_bytes(TRY(peek_literal()).size, sink);
}

Result<void> Response::stream_bytes(std::uint64_t count, const Sink& sink) {
  if (count > UINT32_MAX) return fail(Errc::too_large, "a literal has 4 GiB or more");
  while (count > 0) {
    const std::string_view bytes = TRY(input_.some(count));
    count -= bytes.size();
    TRY(sink(bytes));
  }
  return begin();
}

Result<void> Response::list(const std::function<Result<void>()>& item) {
  TRY(expect('('));
  while (!take(')')) {
    if (peek() == '\0') return expect(')');
    if (!take(' ')) TRY(item());
  }
  return {};
}

// Without recursion, since the server chooses the depth.
Result<void> Response::skip_value() {
  std::uint64_t depth = 0;
  do {
    if (take('(')) {
      ++depth;
    } else if (depth > 0 && take(')')) {
      --depth;
    } else if (peek() == '"' || is_at_literal()) {
      TRY(stream_string(discard));
    } else if (!take(' ') && word().empty()) {
      return fail(Errc::invalid, "Expected a value");
    }
  } while (depth > 0);
  return {};
}

Result<void> Response::skip_rest() {
  for (;;) {
    const std::string rest = until("");
    const std::size_t brace = rest.rfind('{');
    if (brace == std::string::npos || !rest.ends_with('}')) return {};
    const auto size = parse_number<std::uint64_t>(rest.substr(brace + 1, rest.size() - brace - 2));
    if (!size) return {};
    TRY(stream_bytes(*size, discard));
  }
}

}  // namespace restante::transfer::remote
