#include "core/imap/commands/url.h"

#include "core/mime/summary.h"

namespace restante::imap {
namespace {

struct MessageUrl {
  std::string mailbox;  // Empty for the selected one.
  std::optional<std::uint32_t> uid_validity;
  mail::Uid uid = 0;
  Section section;
};

Result<Section> parse_section(const std::string& text) {
  std::string_view rest = text;
  Section section = TRY(Section::parse(take_until(rest, ' ')));
  if (take_prefix(rest, "(") && rest.ends_with(')')) rest.remove_suffix(1);
  while (!rest.empty()) section.fields.emplace_back(take_until(rest, ' '));
  if (section.takes_fields() == section.fields.empty()) return fail(Errc::invalid);
  return section;
}

Result<void> parse_parameter(std::string_view text, MessageUrl& url) {
  const auto number = [](std::string_view digits) -> Result<std::uint32_t> {
    const auto value = parse_number<std::uint32_t>(digits);
    return value ? Result<std::uint32_t>(*value) : fail(Errc::invalid);
  };
  if (take_prefix(text, "UIDVALIDITY=")) {
    url.uid_validity = TRY(number(text));
  } else if (take_prefix(text, "UID=")) {
    url.uid = TRY(number(text));
  } else if (take_prefix(text, "SECTION=")) {
    url.section = TRY(parse_section(to_upper(unescape_hex(text, '%'))));
  } else if (take_prefix(text, "PARTIAL=")) {
    url.section.range.offset = TRY(number(take_until(text, '.')));
    if (!text.empty()) url.section.range.length = TRY(number(text));
  } else {
    return fail(Errc::invalid);
  }
  return {};
}

Result<MessageUrl> parse_url(std::string_view text) {
  const auto take_segment = [&] {
    const std::string_view segment = take_until(text, ';');
    return segment.substr(0, segment.size() - (segment.ends_with('/') ? 1 : 0));
  };
  take_prefix(text, "/");
  MessageUrl url{unescape_hex(take_segment(), '%')};
  while (!text.empty()) TRY(parse_parameter(take_segment(), url));
  return url;
}

// The selected mailbox may have lost its name to another.
Result<access::Mailbox> mailbox_of(Session& session, const MessageUrl& url) {
  access::Naming naming = session.naming();
  naming.utf8 = true;
  if (!url.mailbox.empty() || !session.selection)
    return access::find_mailbox(session.principal(), TRY(naming.name_of(url.mailbox)), access::Action::read);
  access::Mailbox mailbox = session.selection->mailbox();
  TRY(refresh_rights(session.principal(), mailbox));
  return mailbox;
}

Result<void> read_section(Session& session, const MessageUrl& url, const SectionReader::Sink& sink) {
  access::OpenMailbox opened =
      TRY(access::OpenMailbox::open(session.principal(), TRY(mailbox_of(session, url)), true));
  const mail::Messages found = TRY(opened.read({url.uid}));
  const std::uint32_t uid_validity = opened.header().uid_validity;
  if (found.empty() || url.uid_validity.value_or(uid_validity) != uid_validity) return fail(Errc::not_found);

  const std::span message(&found.begin()->second, 1);
  const mime::Summary summary = TRY(opened.open_summaries(message).read(0));
  mail::BlobReader blob = TRY(std::move(opened.open_blobs(message).front()));
  SectionReader reader = TRY(SectionReader::open(blob, &summary.root, url.section));
  return reader.exists() ? reader.read(sink) : fail(Errc::not_found);
}

}  // namespace

Result<void> read_url(Session& session, const std::string& url, const SectionReader::Sink& sink) {
  const Result<MessageUrl> parsed = parse_url(url);
  Result<void> taken;
  const auto take = [&](std::string_view bytes) { return taken = sink(bytes); };
  Result<void> done = parsed ? read_section(session, *parsed, take) : std::unexpected(parsed.error());
  TRY(taken);
  if (!failed_with(done, Errc::invalid) && !failed_with(done, Errc::not_found) &&
      !failed_with(done, Errc::refused))
    return done;
  std::string shown = url.empty() ? "/" : url;
  std::ranges::replace_if(shown, [](char c) { return is_control(c) || !is_ascii(c) || c == ']'; }, '?');
  return refuse(Refusal::no_such_part, shown);
}

}  // namespace restante::imap
