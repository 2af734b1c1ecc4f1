#include "core/transfer/remote/metadata.h"

#include "core/mail/sharing/annotations.h"
#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_annotations = 10'000;
constexpr std::size_t max_bytes = 16UZ << 20;

// Cyrus tells sizes and the like in this way, and the special uses are imported with the folder.
bool is_the_servers(std::string_view name) {
  if (!take_prefix(name, "/private/")) take_prefix(name, "/shared/");
  return name == "specialuse" || name.starts_with("vendor/cmu/cyrus-") ||
         name.starts_with("vendor/vendor.dovecot/");
}

// The mailbox, and then in parentheses each name with its value. Without them, it is news of a change.
Result<void> read_annotations(Response& response, Annotations& found) {
  std::size_t bytes = 0;
  TRY(response.astring());
  if (!response.take(' ') || response.peek() != '(') return {};
  return response.list([&]() -> Result<void> {
    if (found.size() == max_annotations) return fail(Errc::too_large, "there are too many annotations");
    const std::string name = to_lower(TRY(response.astring()));
    TRY(response.expect(' '));
    if (response.take_word("NIL")) return {};
    if (is_the_servers(name)) return response.skip_value();
    std::string& value = found[name] = "";
    return response.stream_string([&](std::string_view piece) -> Result<void> {
      piece = piece.substr(0, mail::max_annotation_bytes + 1 - value.size());
      value += piece;
      bytes += piece.size();
      return bytes <= max_bytes ? Result<void>() : fail(Errc::too_large, "the annotations are too large");
    });
  });
}

}  // namespace

Result<Annotations> list_annotations(Session& session, const std::string& name,
                                     std::string_view more_entries) {
  Annotations found;
  if (!session.offers("METADATA") && !(name.empty() && session.offers("METADATA-SERVER"))) return found;
  const Handler collect = [&](const Untagged& it) {
    return it.name == "METADATA" ? read_annotations(it.rest, found) : Result<void>();
  };
  Command command{{"GETMETADATA (DEPTH infinity)"}};
  command.add_string(name).add(name.empty() ? " (/private" : " (/private /shared");
  command.add(more_entries.empty() ? "" : " ").add(more_entries).add(")");
  const Result<Reply> reply = session.insist(command, collect);
  if (reply && reply->is_ok()) return found;
  return fail(reply && !reply->is_broken() ? Errc::denied : Errc::io,
              "its annotations could not be listed: " + (reply ? reply->text : reply.error().message));
}

}  // namespace restante::transfer::remote
