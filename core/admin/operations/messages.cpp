#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/access/append.h"
#include "core/admin/call.h"
#include "core/jobs/uploads/uploads.h"
#include "core/mime/summary.h"
#include "core/mime/words.h"
#include "core/wire/imap_reader.h"
#include "core/wire/rfc3339.h"

namespace restante::admin {
namespace {

namespace uploads = jobs::uploads;

std::unexpected<Error> no_such_message() { return fail(Errc::not_found, "there is no such message"); }

Result<access::OpenMailbox> open_mailbox(Call& call, access::Principal& principal) {
  return access::OpenMailbox::open(principal, TRY(call.mailbox(principal)), false);
}

Result<mail::Uid> uid_of(const Call& call) { return call.number_within("uid", 1, UINT32_MAX); }

Result<mail::Flags> parse_flags(const std::vector<std::string>& names) {
  mail::Flags flags;
  for (const std::string& name : names) {
    const auto* const system = std::ranges::find_if(mail::system_flags, [&](const auto& it) {
      return equals_ignoring_case(name, fmt::format("\\{}", it.first));
    });
    if (system != mail::system_flags.end()) {
      flags.add(system->second);
    } else if (!name.empty() && std::ranges::all_of(name, wire::is_atom_char)) {
      TRY(flags.add(name));
    } else {
      return fail(Errc::invalid,
                  fmt::format("{:?} is neither a flag such as \\Seen nor an IMAP keyword", name));
    }
  }
  return flags;
}

Json json_of(const mail::Flags& flags) {
  Json names = Json::array();
  const std::string text = flags.text();
  for (std::string_view rest = text; !rest.empty();) names.push_back(take_until(rest, ' '));
  return names;
}

mail::UidSet first_of(const mail::UidSet& uids, std::uint32_t count) {
  mail::UidSet first;
  for (const auto& [low, high] : uids.ranges()) {
    if (count == 0) break;
    const std::uint32_t more = std::min(high - low, count - 1);
    first.append(low, low + more);
    count -= more + 1;
  }
  return first;
}

// A message whose bytes are damaged, or have just been expunged, is listed without what they would tell.
Result<Json> list_messages(Call& call) {
  const std::uint32_t limit = TRY(call.number_within("limit", 1, 1000, 100));
  const mail::Uid after = TRY(call.number_within("after", 0, UINT32_MAX - 1));
  access::Principal principal = TRY(call.principal());
  access::OpenMailbox opened = TRY(open_mailbox(call, principal));
  const mail::UidSet later = opened.uids() & mail::UidSet::from(after + 1);
  const mail::UidSet page = first_of(later, limit);
  access::Batch messages;
  for (auto& [uid, message] : TRY(opened.read(page))) messages.push_back(std::move(message));
  const mail::SummaryReader summaries = opened.open_summaries(messages);

  Json listed = Json::array();
  for (std::size_t next = 0; const mail::Message& message : messages) {
    const Result<mime::Summary> summary = summaries.read(next++);
    TRY(tolerate(Errc::corrupt, summary));
    const auto field = [&](mime::Field name) {
      return summary ? Json(mime::decode_words(summary->root.value(name))) : Json();
    };
    listed.push_back({{"uid", message.uid},
                      {"modseq", message.modseq},
                      {"flags", json_of(message.flags)},
                      {"bytes", message.blob.size},
                      {"received", wire::rfc3339(message.received.utc)},
                      {"from", field(mime::Field::from)},
                      {"subject", field(mime::Field::subject)}});
  }
  return Json{{"messages", listed}, {"next", page == later ? Json() : Json(page.ranges().back().second)}};
}

Result<Json> get_message(Call& call) {
  const mail::Uid uid = TRY(uid_of(call));
  access::Principal principal = TRY(call.principal());
  access::OpenMailbox opened = TRY(open_mailbox(call, principal));
  const mail::Messages found = TRY(opened.read({uid}));
  if (found.empty()) return no_such_message();
  Result<mail::BlobReader> blob = std::move(opened.open_blobs({&found.at(uid), 1}).front());
  if (!blob && TRY(opened.is_expunged(found.at(uid), blob.error()))) return no_such_message();
  mail::BlobReader reader = TRY(std::move(blob));
  const Sink sink = TRY(call.content().begin(reader.size()));
  return done(reader.read({0, reader.size()}, [&](std::string_view bytes) -> Result<bool> {
    TRY(sink(bytes));
    return true;
  }));
}

Result<Json> store_message(Call& call, const Feed& feed) {
  const mail::Flags flags = TRY(parse_flags(call.texts("flags")));
  const wire::DateTime received = TRY(call.time("received"));
  const access::Service& service = call.service().access;
  access::Principal principal = TRY(call.principal());
  const access::ListedMailbox listed = TRY(call.mailbox(principal));
  const access::Mailbox& target = listed;
  access::Append append(service, principal, target);
  TRY(append.begin_message(flags, received));
  TRY(convert_mail(feed, service.max_message_bytes,
                   [&](std::string_view bytes) { return append.write(bytes); }));
  const access::Append::Receipt receipt = TRY(append.commit());
  return Json{{"uid_validity", receipt.uid_validity}, {"uid", receipt.uids.list().front()}};
}

Result<Json> add_message(Call& call) {
  const std::uint64_t limit = call.service().access.max_message_bytes;
  if (call.content().size > limit)
    return fail(Errc::too_large, fmt::format("a message has at most {} bytes", limit));
  return store_message(call, feed_of(call.content()));
}

Result<Json> change_flags(Call& call) {
  using Mode = mail::FlagEdit::Mode;
  const mail::Uid uid = TRY(uid_of(call));
  const mail::Flags added = TRY(parse_flags(call.texts("add")));
  const mail::Flags removed = TRY(parse_flags(call.texts("remove")));
  access::Principal principal = TRY(call.principal());
  access::OpenMailbox opened = TRY(open_mailbox(call, principal));
  const mail::FlagChange change =
      TRY(opened.change_flags({{{uid}, {Mode::remove, removed}}, {{uid}, {Mode::add, added}}}));
  const mail::Messages& after = change.answers.back().messages;
  if (after.empty()) return no_such_message();
  return Json{{"flags", json_of(after.at(uid).flags)}, {"modseq", after.at(uid).modseq}};
}

Result<Json> expunge_message(Call& call) {
  const mail::Uid uid = TRY(uid_of(call));
  access::Principal principal = TRY(call.principal());
  access::OpenMailbox opened = TRY(open_mailbox(call, principal));
  if (TRY(opened.expunge({uid}, mail::Expunge::all)).empty()) return no_such_message();
  return Json::object();
}

Json json_of(const uploads::Stored& upload) {
  return {{"id", upload.id}, {"bytes", upload.bytes}, {"expires", wire::rfc3339(upload.expires)}};
}

Result<Json> add_upload(Call& call) {
  const Content& content = call.content();
  if (!content.size) return fail(Errc::invalid, "an upload needs a Content-Length");
  if (*content.size > call.service().access.max_message_bytes)
    return fail(Errc::too_large,
                fmt::format("an upload has at most {} bytes", call.service().access.max_message_bytes));
  mail::Account account = TRY(call.account());
  return json_of(TRY(uploads::put(account, call.service().uploads, *content.size, content.next)));
}

Result<Json> list_uploads(Call& call) {
  if (TRY(call.names_unmade_account())) return Json::array();
  mail::Account account = TRY(call.account());
  Json all = Json::array();
  for (const uploads::Stored& upload : TRY(uploads::list(account))) all.push_back(json_of(upload));
  return all;
}

Result<Json> delete_upload(Call& call) {
  mail::Account account = TRY(call.account());
  return done(uploads::remove(account, call.text("id")));
}

Result<Json> import_upload(Call& call) {
  mail::Account account = TRY(call.account());
  return store_message(call, [&](const Sink& sink) { return uploads::read(account, call.text("id"), sink); });
}

}  // namespace

std::vector<Operation> message_operations() {
  using enum Operation::Mail;
  constexpr std::string_view messages = "/v1/accounts/{name}/mailboxes/{mailbox}/messages";
  constexpr std::string_view message = "/v1/accounts/{name}/mailboxes/{mailbox}/messages/{uid}";
  const std::string as_new = R"("flags?": ["string"], "received?": "time: Now by default")";
  const std::string receipt = R"({"uid_validity": "integer", "uid": "integer"})";
  const std::string upload = R"({"id": "string", "bytes": "integer", "expires": "time"})";
  return {
      {"list_messages", "GET", messages, "List a mailbox's messages by UID",
       R"({"after?": "integer: The answer's next, for the next page", "limit?": "integer: 100 by default"})",
       R"({"next?": "integer", "messages": [{"uid": "integer", "modseq": "integer", "flags": ["string"],
           "bytes": "integer", "received": "time", "from?": "string", "subject?": "string"}]})",
       list_messages, shown},
      {"add_message", "POST", messages, "Store the body as a message", "{" + as_new + "}", receipt,
       add_message, taken},
      {"get_message", "GET", message, "Fetch a message's bytes", R"({"uid": "integer"})", "{}", get_message,
       given},
      {"change_flags", "PATCH", message, "Remove and then add flags",
       R"({"uid": "integer", "add?": ["string"], "remove?": ["string"]})",
       R"({"flags": ["string"], "modseq": "integer"})", change_flags},
      {"expunge_message", "DELETE", message, "Expunge a message", R"({"uid": "integer"})", "{}",
       expunge_message},
      {"list_uploads", "GET", "/v1/accounts/{name}/uploads", "List an account's uploads", "{}",
       "[" + upload + "]", list_uploads},
      {"add_upload", "POST", "/v1/accounts/{name}/uploads", "Keep the body for a while", "{}", upload,
       add_upload, taken},
      {"delete_upload", "DELETE", "/v1/accounts/{name}/uploads/{id}", "Remove an upload before it expires",
       "{}", "{}", delete_upload},
      {"import_upload", "POST", "/v1/accounts/{name}/uploads/{id}/messages",
       "Store a copy of an upload as a message", R"({"mailbox": "string", )" + as_new + "}", receipt,
       import_upload},
  };
}

}  // namespace restante::admin
