#include "core/imap/url.h"

#include "core/mime/summary.h"

namespace restante::imap {
namespace {

struct Url {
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

Result<void> parse_parameter(std::string_view text, Url& url) {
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

Result<Url> parse(std::string_view text) {
  const auto take_segment = [&] {
    const std::string_view segment = take_until(text, ';');
    return segment.substr(0, segment.size() - (segment.ends_with('/') ? 1 : 0));
  };
  take_prefix(text, "/");
  Url url{unescape_hex(take_segment(), '%')};
  while (!text.empty()) TRY(parse_parameter(take_segment(), url));
  return url;
}

// The selected mailbox may have lost its name to another.
Result<Box> box_of(Session& session, const Url& url) {
  Naming naming = session.naming();
  naming.utf8 = true;
  if (!url.mailbox.empty() || !session.selection)
    return find_box(session, TRY(naming.name_of(url.mailbox)), "r");
  Box box = session.selection->box();
  TRY(refresh_rights(session, box));
  if (!box.rights.has('r')) return no_permission();
  return box;
}

Result<void> read(Session& session, const Url& url, const SectionReader::Sink& sink) {
  const Box box = TRY(box_of(session, url));
  mail::MailboxView view = TRY(mail::MailboxView::open(session.context(), box.ref));
  const mail::Messages found = TRY(view.read({url.uid}));
  if (found.empty() || url.uid_validity.value_or(view.header().uid_validity) != view.header().uid_validity)
    return fail(Errc::not_found);

  ObjectStore& store = session.context().store();
  const std::span blobs(&found.begin()->second.blob, 1);
  const mime::Summary summary = TRY(std::move(read_summaries(store, box.ref.account, blobs).front()));
  mail::BlobReader blob = TRY(std::move(mail::BlobReader::open(store, box.ref.account, blobs).front()));
  SectionReader reader = TRY(SectionReader::open(blob, &summary.root, url.section));
  return reader.exists() ? reader.read(sink) : fail(Errc::not_found);
}

}  // namespace

Result<void> read_url(Session& session, const std::string& url, const SectionReader::Sink& sink) {
  const Result<Url> parsed = parse(url);
  const Result<void> done = parsed ? read(session, *parsed, sink) : std::unexpected(parsed.error());
  if (!failed_with(done, Errc::invalid) && !failed_with(done, Errc::not_found) &&
      !failed_with(done, Errc::denied))
    return done;
  std::string shown = url.empty() ? "/" : url;
  std::ranges::replace_if(shown, [](char c) { return is_control(c) || !is_ascii(c) || c == ']'; }, '?');
  return refuse("[BADURL " + shown + "] There is no such message or part");
}

}  // namespace restante::imap
