#include "core/access/append.h"

#include <fmt/format.h>

#include "core/imap/commands/commands.h"
#include "core/imap/commands/url.h"
#include "core/mime/binary_encoder.h"

namespace restante::imap {
namespace {

// Reads the messages of one APPEND or REPLACE.
class Appending : Pinned {
 public:
  Appending(Session& session, const access::Mailbox& target)
      : session_(session),
        input_(session.input),
        append_(session.service.access, session.principal(), target) {}

  Result<void> replace(const mail::Message& old) {
    return append_.replace(session_.selection->mailbox(), old);
  }

  // With the space before it.
  Result<void> read_message() {
    TRY(input_.expect(' '));
    mail::Flags flags;
    if (input_.peek() == '(') {
      flags = TRY(read_flags(input_));
      TRY(input_.expect(' '));
    }
    TRY(append_.begin_message(flags, TRY(read_date())));
    TRY(input_.take_word("CATENATE") ? read_parts() : read_text());
    return append_.end_message();
  }

  // Returns the response code, with a space behind it.
  Result<std::string> commit() {
    TRY(input_.end_command());
    const access::Append::Receipt receipt = TRY(append_.commit());
    return receipt.uids.empty()
               ? ""
               : fmt::format("[APPENDUID {} {}] ", receipt.uid_validity, receipt.uids.text());
  }

 private:
  Result<wire::DateTime> read_date() {
    if (input_.peek() != '"') return wire::DateTime::at(session_.context().now());
    const std::optional<wire::DateTime> given = wire::parse_imap_date_time(TRY(input_.quoted()));
    if (!given) return fail(Errc::invalid, R"(Expected a date such as "04-Feb-2024 09:05:00 +0100")");
    TRY(input_.expect(' '));
    return *given;
  }

  // RFC 6855 wraps the literal.
  Result<void> read_text() {
    const bool is_wrapped = input_.take_text("UTF8 (");
    const wire::ImapReader::Literal literal = TRY(input_.peek_literal());
    TRY(append_.check_room_for(literal.size));
    if (literal.size == 0 && literal.waits && !in_parts_) return {};
    std::optional<mime::BinaryEncoder> encoder;
    if (literal.is_binary && !in_parts_) encoder.emplace();
    Result<void> written;  // Encoding can make it too long after all.
    const auto write = [&](std::string_view bytes) {
      if (written) written = append_.write(bytes);
    };
    TRY(input_.stream_literal(
        [&](std::string_view bytes) { encoder ? write(encoder->encode(bytes)) : write(bytes); }));
    if (encoder) write(encoder->finish());
    TRY(written);
    return is_wrapped ? input_.expect(')') : Result<void>();
  }

  Result<void> read_parts() {
    TRY(input_.expect(' '));
    in_parts_ = true;
    TRY(input_.list([&]() -> Result<void> {
      if (input_.take_text("TEXT ") || input_.looks_at("UTF8 (")) return read_text();
      if (!input_.take_text("URL ")) return fail(Errc::invalid, "Expected TEXT or URL");
      return read_url(session_, TRY(input_.astring()),
                      [this](std::string_view bytes) { return append_.write(bytes); });
    }));
    in_parts_ = false;
    return {};
  }

  Session& session_;
  wire::ImapReader& input_;
  access::Append append_;
  bool in_parts_ = false;
};

Result<mail::Message> find_replaced(Session& session, const MessageSet& set) {
  Selection& selection = *session.selection;
  TRY(selection.mailbox().require_writable());
  const mail::UidSet uids = TRY(selection.catch_up_and_select(set, session.by_uid));
  TRY(selection.mailbox().require(access::Action::move_out));
  if (uids.size() > 1) return fail(Errc::invalid, "Expected one message");
  const mail::Messages found = TRY(selection.opened().read(uids));
  if (found.empty()) return refuse(Refusal::no_such_thing, "No such message");
  return found.begin()->second;
}

}  // namespace

Reply append(Session& session) {
  const access::Mailbox target =
      TRY(access::find_target(session.principal(), TRY(session.read_mailbox_name())));
  Appending appending(session, target);
  do {
    TRY(appending.read_message());
  } while (!session.input.end_command());
  const std::string code = TRY(appending.commit());
  if (session.selection && session.selection->mailbox().ref == target.ref) session.selection->show_change();
  return "OK " + code + "Done";
}

Reply replace(Session& session) {
  TRY(session.input.expect(' '));
  const MessageSet set = TRY(read_message_set(session.input));
  const access::Mailbox target =
      TRY(access::find_target(session.principal(), TRY(session.read_mailbox_name())));
  const mail::Message old = TRY(find_replaced(session, set));
  Appending appending(session, target);
  TRY(appending.replace(old));
  TRY(appending.read_message());
  TRY(session.untagged("OK " + TRY(appending.commit()) + "Stored"));
  session.selection->show_change();
  return "OK Done";
}

}  // namespace restante::imap
