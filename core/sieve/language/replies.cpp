#include "core/sieve/language/replies.h"

#include <fmt/core.h>

#include "core/mime/charset.h"
#include "core/mime/parameters.h"
#include "core/mime/transfer_encoding.h"

namespace restante::sieve {
namespace {

bool fits_smtp(std::string_view text) {
  if (!is_ascii(text) || text.contains('\0')) return false;
  while (!text.empty()) {
    if (take_until(text, '\n').size() > 990) return false;
  }
  return true;
}

}  // namespace

bool is_automatic(const Header& header) {
  return std::ranges::any_of(header.all("Auto-Submitted"), [](const Header::Field& field) {
    return mime::TypedValue::parse(field.value()).type != "no";
  });
}

Result<Address> own_address(Run& run, std::span<const Address> wished) {
  Address own = split_path(run.situation.recipient);
  for (const Address& address : wished) {
    TRY(run.work.spend(Work::question));
    if (!equals_ignoring_case(address.spec(), run.situation.recipient) &&
        !TRY(run.host.may_send_as(address.spec())))
      continue;
    own = address;
    break;
  }
  if (!wished.empty()) own.name = wished.front().name;
  return own;
}

std::string envelope_sender(const Situation& situation, const Sender& rule) {
  using enum Sender::Kind;
  // What a bounce causes must not bounce in turn.
  if (situation.sender == "") return "";
  if (rule.kind == fixed) return rule.address;
  if (rule.kind == original && situation.sender) return *situation.sender;
  if (rule.kind == account) return situation.users_address();
  if (rule.kind == original_recipient && !situation.original_recipient.empty())
    return situation.original_recipient;
  return situation.recipient;
}

std::string opening_fields(const Run& run, const Address& from, std::string_view subject,
                           std::string_view auto_submitted) {
  std::string short_subject(subject);
  if (first_characters(subject, run.options.subject_characters) != subject)
    short_subject = std::string(first_characters(subject, run.options.subject_characters - 1)) + "\u2026";
  return fmt::format(
      "Date: {}\r\nMessage-ID: <sieve.{}.{}@{}>\r\n{}{}Auto-Submitted: {}\r\nPrecedence: bulk\r\n"
      "X-Auto-Response-Suppress: All\r\nX-Sieve: Restante\r\nMIME-Version: 1.0\r\n",
      wire::header_date_time(wire::DateTime::at(run.situation.now)), run.situation.id, run.actions.size(),
      run.situation.hostname, folded_field("From", from.for_header()), text_field("Subject", short_subject),
      auto_submitted);
}

std::string plain_text_body(std::string_view text) {
  constexpr std::size_t bytes_per_line = 57;
  std::string lines = with_crlf(mime::CharsetDecoder("utf-8").decode(text, true));
  if (!lines.ends_with('\n')) lines += "\r\n";
  std::string body = "Content-Type: text/plain; charset=utf-8\r\n";
  if (fits_smtp(lines)) return body + "\r\n" + lines;
  body += "Content-Transfer-Encoding: base64\r\n\r\n";
  for (std::size_t at = 0; at < lines.size(); at += bytes_per_line)
    body += mime::to_base64(lines.substr(at, bytes_per_line)) + "\r\n";
  return body;
}

Tags fcc_tags() { return filing_tags("fcc") + Tags{{"fcc", a_string, "fcc"}}; }

Result<std::optional<Filing>> fcc_of(Run& run, const Node& node) {
  if (!node.has("fcc")) return std::nullopt;
  return TRY(filing_of(run, node, *node.tag("fcc"), {}));
}

}  // namespace restante::sieve
