#include "core/jobs/submissions/notice.h"

#include <fmt/core.h>

namespace restante::jobs::submissions {
namespace {

std::string_view subject_of(const Submission& it) {
  if (it.state == State::unknown) return "Your mail may not have been sent";
  return it.state == State::sent ? "Your mail was not sent to all its recipients" : "Your mail was not sent";
}

std::string_view fate_of(const Recipient& recipient) {
  if (recipient.outcome == Recipient::Outcome::accepted) return "Sent to";
  return recipient.outcome == Recipient::Outcome::unknown ? "Perhaps sent to" : "Not sent to";
}

// Of the user's text it has only addresses, which check_mail() has let pass. The detail is left out, since it
// can name the server's files. The id is a safe boundary, because it is newer than the mail.
std::string opening_of(const Submission& it, const Options& options) {
  std::string text = fmt::format("From: Mail store <MAILER-DAEMON@{}>\r\n", options.relay.hostname);
  if (!it.sender.empty()) text += fmt::format("To: <{}>\r\n", it.sender);
  text += fmt::format(
      "Subject: {0}\r\nDate: {1}\r\nMessage-ID: <{2}@{3}>\r\nAuto-Submitted: auto-generated\r\n"
      "MIME-Version: 1.0\r\nContent-Type: multipart/mixed; boundary={2}\r\n"
      "Content-Transfer-Encoding: 8bit\r\n\r\n"
      "--{2}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n"
      "{0}. It will not be tried again.\r\n\r\n",
      subject_of(it), wire::header_date_time(wire::DateTime::at(it.ended)), it.id(), options.relay.hostname);
  for (const Recipient& to : it.recipients) {
    text += fmt::format("{} <{}>\r\n", fate_of(to), to.address);
    if (!to.reply.empty()) text += fmt::format("    {}\r\n", to.reply);
  }
  return text + fmt::format("\r\nYour administrator can look it up as the submission {}.\r\n", it.id());
}

// A redirect that has failed is filed as if the script had kept it.
std::string fields_before_copy(const Submission& it) {
  if (it.purpose != Purpose::only_copy)
    return fmt::format("\r\n--{}\r\nContent-Type: message/rfc822\r\nContent-Transfer-Encoding: 8bit\r\n\r\n",
                       it.id());
  const Recipient& to = it.recipients.front();
  return fmt::format("Return-Path: <{}>\r\nX-Sieve-Error: {} <{}>{}{}\r\n", it.sender, fate_of(to),
                     to.address, to.reply.empty() ? "" : "\r\n\t",
                     is_ascii(to.reply) ? collapse_spaces(to.reply) : "?");
}

Result<void> attach_copy(mail::Context& context, const Submission& it, const Notice::Sink& sink) {
  sink(fields_before_copy(it));
  return read_copy(context, it, [&](std::string_view piece) {
    sink(piece);
    return Result<void>();
  });
}

Result<std::optional<mail::Uid>> agree_on_first_uid(SubmissionStore& submission_store, const std::string& id,
                                                    mail::Uid offered) {
  const Result<Submission> agreed = submission_store.change(id, [&](Submission& it) -> Result<void> {
    if (!it.owes_notice) return fail(Errc::conflict);
    if (it.first_notice_uid == 0) it.first_notice_uid = offered;
    return {};
  });
  TRY(unless_overtaken(agreed));
  return agreed ? std::optional(agreed->first_notice_uid) : std::nullopt;
}

}  // namespace

Result<void> tell_user(SubmissionStore& submission_store, const Options& options, const PostNotice& post,
                       const Submission& seen) {
  if (TRY(submission_store.discard_if_purged(seen))) return {};
  bool is_damaged = false;
  const auto write = [&](const Notice::Sink& sink) -> Result<void> {
    const bool is_bare = seen.purpose == Purpose::only_copy && !is_damaged;
    if (!is_bare) sink(opening_of(seen, options));
    if (is_damaged) {
      sink("The mail cannot be attached, because its stored copy is damaged.\r\n");
    } else {
      const Result<void> attached = attach_copy(submission_store.context(), seen, sink);
      is_damaged = failed_with(attached, Errc::corrupt);
      TRY(attached);
    }
    if (!is_bare) sink(fmt::format("\r\n--{}--\r\n", seen.id()));
    return {};
  };
  const Notice notice{seen.account, seen.copy.id,
                      std::bind_front(agree_on_first_uid, std::ref(submission_store), seen.id()), write};
  const Result<void> posted = post(notice);
  TRY(is_damaged ? post(notice) : posted);

  const Result<Submission> told = submission_store.change(seen.id(), [](Submission& it) -> Result<void> {
    if (!std::exchange(it.owes_notice, false)) return fail(Errc::conflict);
    return {};
  });
  return told ? submission_store.tidy(*told) : unless_overtaken(told);
}

}  // namespace restante::jobs::submissions
