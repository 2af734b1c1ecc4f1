#include "core/jobs/submissions/blind_copies.h"
#include "core/jobs/submissions/envelope.h"
#include "io/text.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

std::string filtered_in_pieces(std::string_view message, std::size_t piece_bytes) {
  jobs::submissions::BccFilter filter;
  std::string sent;
  for (std::size_t at = 0; at < message.size(); at += piece_bytes)
    sent += filter.pass(message.substr(at, piece_bytes));
  return sent + filter.finish();
}

}  // namespace

Result<void> submission(std::string_view input) {
  const jobs::submissions::Envelope envelope{"", {"ann@example.net"}};
  const auto senders = claimed_senders(envelope, input);
  if (!check_mail(envelope, input)) return {};
  const std::string sent = filtered_in_pieces(input, input.size());
  if (sent != filtered_in_pieces(input, 3))
    return fail(Errc::invalid, "the pieces' size changes the message");
  const std::string lines = "\r\n" + to_lower(sent);
  if (lines.find("\r\nbcc:") < lines.find("\r\n\r\n")) return fail(Errc::invalid, "a Bcc field is sent");
  if (senders && TRY(claimed_senders(envelope, sent)) != *senders)
    return fail(Errc::invalid, "the message is sent with other senders than were checked");
  return {};
}

}  // namespace restante::fuzz
