#include <fmt/format.h>

#include "core/imap/commands.h"
#include "core/imap/url.h"
#include "core/mail/seen_marks.h"
#include "core/mail/upload.h"
#include "core/mime/binary_encoder.h"

namespace restante::imap {
namespace {

constexpr std::uint32_t max_messages = 5000;

// The messages of one APPEND or REPLACE, which are stored all or none.
class Appending : Pinned {
 public:
  Appending(Session& session, Box target)
      : session_(session),
        input_(session.input),
        target_(std::move(target)),
        upload_(session.context(), {&target_.ref, 1}) {}

  mail::Upload& upload() { return upload_; }

  // With the space before it.
  Result<void> read_message() {
    if (count_ == max_messages) return fail(Errc::too_large, "Too many messages in one command");
    if (count_++ > 0) upload_.end_message(flags_, received_);
    TRY(input_.expect(' '));
    TRY(read_options());
    size_ = 0;
    TRY(input_.take_word("CATENATE") ? read_parts() : read_text());
    if (size_ == 0) return refuse("[CANNOT] The message is empty");
    return {};
  }

  // Returns the response code, with a space behind it.
  Result<std::string> commit() {
    TRY(input_.end_command());
    const mail::Upload::Receipt receipt = TRY(upload_.commit(flags_, received_).front());
    mail::UidSet marks;
    for (const std::uint32_t place : seen_) marks.append(receipt.uid + place);
    (void)mark_arrivals_seen(*session_.account, target_.ref, marks);  // The mail is stored.
    if (!target_.rights.has('r')) return "";  // UIDs would tell how much mail is there.
    return fmt::format("[APPENDUID {} {}] ", receipt.uid_validity,
                       set_text(mail::UidSet::between(receipt.uid, receipt.uid + count_ - 1)));
  }

 private:
  Result<void> read_options() {
    flags_ = {};
    if (input_.peek() == '(') {
      flags_ = target_.flag_scope().of(TRY(read_flags(input_)));
      TRY(input_.expect(' '));
    }
    if (target_.has_private_seen() && flags_.has(mail::Flag::seen)) seen_.push_back(count_ - 1);
    received_ = wire::DateTime::at(session_.context().now());
    if (input_.peek() != '"') return {};
    const std::optional<wire::DateTime> given = wire::parse_imap_date_time(TRY(input_.quoted()));
    if (!given) return fail(Errc::invalid, R"(Expected a date such as "04-Feb-2024 09:05:00 +0100")");
    received_ = *given;
    return input_.expect(' ');
  }

  Result<void> count_bytes(std::uint64_t more) {
    const std::uint64_t most = session_.service.max_message_bytes;
    if (more > most - size_) return refuse(fmt::format("[TOOBIG] A message has at most {} bytes", most));
    size_ += more;
    return {};
  }

  // RFC 6855 wraps the literal.
  Result<void> read_text() {
    const bool is_wrapped = input_.take_text("UTF8 (");
    const wire::ImapReader::Literal literal = TRY(input_.peek_literal());
    TRY(count_bytes(literal.size));
    if (literal.size == 0 && literal.waits && !in_parts_) return {};
    std::optional<mime::BinaryEncoder> encoder;
    if (literal.is_binary && !in_parts_) encoder.emplace();
    size_ -= literal.size;  // Encoding can make it longer.
    Result<void> counted;
    const auto write = [&](std::string_view bytes) {
      if (counted) counted = count_bytes(bytes.size());
      if (counted) upload_.write(bytes);
    };
    TRY(input_.stream_literal(
        [&](std::string_view bytes) { encoder ? write(encoder->encode(bytes)) : write(bytes); }));
    if (encoder) write(encoder->finish());
    TRY(counted);
    return is_wrapped ? input_.expect(')') : Result<void>();
  }

  Result<void> read_parts() {
    TRY(input_.expect(' '));
    in_parts_ = true;
    TRY(input_.list([&]() -> Result<void> {
      if (input_.take_text("TEXT ") || input_.looks_at("UTF8 (")) return read_text();
      if (!input_.take_text("URL ")) return fail(Errc::invalid, "Expected TEXT or URL");
      Result<void> counted;
      const Result<void> read = read_url(session_, TRY(input_.astring()), [&](std::string_view bytes) {
        counted = count_bytes(bytes.size());
        if (counted) upload_.write(bytes);
        return counted;
      });
      return counted ? read : counted;
    }));
    in_parts_ = false;
    return {};
  }

  Session& session_;
  wire::ImapReader& input_;
  Box target_;
  mail::Upload upload_;
  std::uint32_t count_ = 0;
  std::vector<std::uint32_t> seen_;  // Which of them, where that is private.
  // Of the message that is being read.
  mail::Flags flags_;
  wire::DateTime received_;
  std::uint64_t size_ = 0;
  bool in_parts_ = false;
};

Result<mail::Message> find_replaced(Session& session, const MessageSet& set) {
  Selection& selection = *session.selection;
  if (selection.is_read_only()) return refuse("[CANNOT] The mailbox was opened read-only");
  const mail::UidSet uids = TRY(selection.catch_up_and_select(set, session.by_uid));
  if (!selection.box().rights.has('t') || !selection.box().rights.has('e')) return no_permission();
  if (uids.size() > 1) return fail(Errc::invalid, "Expected one message");
  const mail::Messages found = TRY(selection.view().read(uids));
  if (found.empty()) return refuse("[NONEXISTENT] No such message");
  return found.begin()->second;
}

}  // namespace

Reply append(Session& session) {
  const Box target = TRY(find_target(session, TRY(session.read_mailbox_name())));
  Appending appending(session, target);
  do {
    TRY(appending.read_message());
  } while (!session.input.end_command());
  const std::string code = TRY(appending.commit());
  if (session.selection && session.selection->box().ref == target.ref) session.selection->show_change();
  return "OK " + code + "Done";
}

Reply replace(Session& session) {
  TRY(session.input.expect(' '));
  const MessageSet set = TRY(read_message_set(session.input));
  const Box target = TRY(find_target(session, TRY(session.read_mailbox_name())));
  const mail::Message old = TRY(find_replaced(session, set));
  const mail::MailboxRef source = session.selection->box().ref;
  const bool frees_quota = source.account == target.ref.account &&
                           TRY(mail::Account(session.context(), source.account).read_entry(source.id)).counts;

  Appending appending(session, target);
  appending.upload().replace(source, old.uid, frees_quota ? mail::Usage{old.blob.size, 1} : mail::Usage());
  TRY(appending.read_message());
  TRY(session.untagged("OK " + TRY(appending.commit()) + "Stored"));
  session.selection->show_change();
  return "OK Done";
}

}  // namespace restante::imap
