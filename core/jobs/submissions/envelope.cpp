#include "core/jobs/submissions/envelope.h"

#include <fmt/format.h>

#include "core/jobs/submissions/blind_copies.h"
#include "core/mime/addresses.h"
#include "core/wire/imap_text.h"
#include "io/ip_address.h"
#include "io/text.h"

namespace restante::jobs::submissions {
namespace {

constexpr std::size_t max_address_bytes = 254;
constexpr std::size_t max_senders = 100;

// Letters, digits, other scripts and `marks`, in runs with single dots between them.
bool is_dotted(std::string_view text, std::string_view marks) {
  const auto fits = [&](char c) {
    return is_letter(c) || is_digit(c) || !is_ascii(c) || c == '.' || marks.contains(c);
  };
  return !text.empty() && !text.starts_with('.') && !text.ends_with('.') && !text.contains("..") &&
         std::ranges::all_of(text, fits);
}

// SMTP allows brackets and escapes in quotes too, but relays differ in how they read them.
bool is_quoted(std::string_view text) {
  return text.size() > 2 && text.starts_with('"') && text.find_first_of("\"\\<>", 1) == text.size() - 1 &&
         text.ends_with('"');
}

bool is_address_literal(std::string_view text) {
  if (!take_prefix(text, "[") || !text.ends_with(']')) return false;
  text.remove_suffix(1);
  const bool is_v6 = take_prefix(text, "IPv6:");
  return is_v6 == text.contains(':') && IpAddress::parse(std::string(text));
}

Result<void> check_address(std::string_view address) {
  const std::size_t at = address.rfind('@');
  if (at != std::string_view::npos && address.size() <= max_address_bytes && wire::is_utf8(address) &&
      std::ranges::none_of(address, is_control)) {
    const std::string_view local = address.substr(0, at);
    const std::string_view domain = address.substr(at + 1);
    if ((is_dotted(local, "!#$%&'*+-/=?^_`{|}~") || is_quoted(local)) &&
        (is_dotted(domain, "-") || is_address_literal(domain)))
      return {};
  }
  return fail(Errc::invalid, fmt::format("{:?} is not an address such as kim@example.org",
                                         address.substr(0, max_address_bytes)));
}

std::string_view header_of(std::string_view message) {
  mime::HeaderEnd end;
  end.feed(message);
  return message.substr(0, end.header_bytes());
}

// Unfolded, of every field with one of these names.
std::vector<std::string> values_of(std::string_view header, std::span<const std::string> names) {
  const std::string fields = mime::select_fields(header, names, true);
  std::vector<std::string> values;
  for (std::string_view rest = fields; rest != "\r\n" && !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (values.empty() || !(line.starts_with(' ') || line.starts_with('\t'))) {
      take_until(line, ':');
      values.emplace_back();
    }
    values.back() += line;
  }
  return values;
}

}  // namespace

// A relay that takes a lone CR or LF for a line's end could be made to see the message end early.
Result<void> MailCheck::feed(std::string_view piece) {
  for (const char c : piece) {
    if (c == '\0') return fail(Errc::invalid, "the message holds a NUL byte, which SMTP cannot carry");
    if ((previous_ == '\r') != (c == '\n'))
      return fail(Errc::invalid, "the message holds a lone CR or LF, which SMTP cannot carry");
    previous_ = c;
  }
  const std::uint64_t before = end_.header_bytes();
  end_.feed(piece);
  const std::size_t of_header = end_.header_bytes() - before;
  if (of_header > 0 && !is_ascii(filter_.pass(piece.substr(0, of_header)))) needs_ = {true, true};
  if (!is_ascii(piece.substr(of_header))) needs_.eight_bit_mime = true;
  return {};
}

Result<Needs> MailCheck::finish(const Envelope& envelope) {
  if (envelope.recipients.empty() || envelope.recipients.size() > max_recipients)
    return fail(Errc::invalid, fmt::format("a submission has from 1 to {} recipients", max_recipients));
  if (!envelope.sender.empty()) TRY(check_address(envelope.sender));
  if (previous_ != '\n') return fail(Errc::invalid, "the message does not end in CRLF");
  if (!is_ascii(filter_.finish())) needs_ = {true, true};
  needs_.smtp_utf8 = needs_.smtp_utf8 || !is_ascii(envelope.sender);
  for (const std::string& recipient : envelope.recipients) {
    TRY(check_address(recipient));
    needs_.smtp_utf8 = needs_.smtp_utf8 || !is_ascii(recipient);
  }
  return needs_;
}

Result<Needs> check_mail(const Envelope& envelope, std::string_view message) {
  MailCheck check;
  TRY(check.feed(message));
  return check.finish(envelope);
}

Result<std::set<std::string>> claimed_senders(const Envelope& envelope, std::string_view message) {
  std::set<std::string> senders;
  if (!envelope.sender.empty()) {
    TRY(check_address(envelope.sender));
    senders.insert(envelope.sender);
  }
  for (const std::string& value :
       values_of(header_of(message), std::array<std::string, 2>{"From", "Sender"})) {
    mime::for_each_address(value, [&](const mime::Address& address) {
      if (address.kind == mime::Address::Kind::mailbox) senders.insert(address.spec());
    });
  }
  if (senders.size() > max_senders)
    return fail(Errc::invalid, fmt::format("a submission has at most {} senders", max_senders));
  return senders;
}

}  // namespace restante::jobs::submissions
