#include "core/wire/smtp.h"

#include "io/text.h"

namespace restante::wire {
namespace {

constexpr std::size_t max_address_bytes = 512;

bool is_source_route(std::string_view route) {
  while (!route.empty()) {
    const std::string_view hop = take_until(route, ',');
    if (hop.rfind('@') != 0 || hop.starts_with("@.") || hop.contains("..")) return false;
  }
  return true;
}

Result<void> take_address(std::string_view& text, SmtpPath& path) {
  if (!text.starts_with('<')) return fail(Errc::invalid, "The address must stand in angle brackets");
  text.remove_prefix(1);
  if (text.starts_with('@') && text.contains(':') && !is_source_route(take_until(text, ':')))
    return fail(Errc::invalid, "The address is malformed");
  bool in_quotes = false;
  for (std::size_t i = 0; i < std::min(text.size(), max_address_bytes); ++i) {
    if (in_quotes && text[i] == '\\' && i + 1 < text.size()) {
      path.mailbox += text[++i];
    } else if (text[i] == '"') {
      in_quotes = !in_quotes;
    } else if (!in_quotes && text[i] == '>') {
      path.address = text.substr(0, i);
      text.remove_prefix(i + 1);
      return {};
    } else if (!in_quotes && (text[i] == ' ' || text[i] == '<')) {
      break;
    } else {
      path.mailbox += text[i];
    }
  }
  return fail(Errc::invalid, "The address is malformed or too long");
}

// Or the end. It looks for dots and not for line ends, since base64 has none.
std::size_t next_leading_dot(std::string_view text, std::size_t after) {
  std::size_t dot = text.find('.', after + 1);
  while (dot != std::string_view::npos && text[dot - 1] != '\n') dot = text.find('.', dot + 1);
  return std::min(dot, text.size());
}

class DotDecoder {
 public:
  bool ended() const { return state_ == State::ended; }

  // Takes bytes from the front of `input`, all of them unless the message ends.
  void decode(std::string_view& input, const std::function<void(std::string_view)>& sink) {
    std::size_t kept = 0;
    const auto drop_byte = [&](State next) {
      sink(input.substr(0, kept));
      input.remove_prefix(kept + 1);
      kept = 0;
      state_ = next;
    };
    while (kept < input.size() && !ended()) {
      const char c = input[kept];
      if (state_ == State::after_crlf && c == '.') {
        drop_byte(State::after_dot);
      } else if (state_ == State::after_dot && c == '\r') {
        drop_byte(State::after_dot_cr);
      } else if (state_ == State::after_dot_cr && c == '\n') {
        drop_byte(State::ended);
      } else if (state_ == State::after_dot_cr) {
        sink("\r");
        state_ = State::text;
      } else if (state_ == State::after_lf_dot && c == '.') {
        drop_byte(State::text);
      } else if (state_ == State::text && c != '\r' && c != '\n') {
        // Only the two bytes before a dot that begins a line matter, and the last two, which may precede one.
        kept = std::max(kept + 3, next_leading_dot(input, kept)) - 2;
      } else {
        state_ = after(c);
        ++kept;
      }
    }
    sink(input.substr(0, kept));
    input.remove_prefix(kept);
  }

 private:
  // Some senders take a bare LF for a line end and double the dot after it. Others do not, so there only
  // a doubled dot loses one.
  enum class State : std::uint8_t {
    text,
    after_cr,
    after_crlf,
    after_dot,
    after_dot_cr,
    after_lf,
    after_lf_dot,
    ended
  };

  State after(char c) const {
    if (c == '\r') return State::after_cr;
    if (c == '\n') return state_ == State::after_cr ? State::after_crlf : State::after_lf;
    return c == '.' && state_ == State::after_lf ? State::after_lf_dot : State::text;
  }

  State state_ = State::after_crlf;
};

}  // namespace

Result<SmtpPath> parse_smtp_path(std::string_view argument, std::string_view keyword) {
  if (!equals_ignoring_case(argument.substr(0, keyword.size()), keyword)) {
    return fail(Errc::invalid, "Expected " + std::string(keyword));
  }
  if (std::ranges::any_of(argument, is_control)) return fail(Errc::invalid, "Control character in address");
  std::string_view rest = trim(argument.substr(keyword.size()));
  SmtpPath path;
  TRY(take_address(rest, path));
  for (rest = trim(rest); !rest.empty();) {
    const std::string_view parameter = rest.substr(0, rest.find(' '));
    const std::string_view name = parameter.substr(0, parameter.find('='));
    path.parameters[to_upper(name)] = parameter.substr(std::min(name.size() + 1, parameter.size()));
    rest = trim(rest.substr(parameter.size()));
  }
  return path;
}

Result<void> read_smtp_data(StreamReader& input, const std::function<void(std::string_view)>& sink) {
  DotDecoder decoder;
  while (!decoder.ended()) {
    std::string_view bytes = TRY(input.peek());
    const std::size_t offered = bytes.size();
    decoder.decode(bytes, sink);
    input.skip(offered - bytes.size());
  }
  return {};
}

}  // namespace restante::wire
