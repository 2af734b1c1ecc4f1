#include "core/transfer/remote/metadata.h"

#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_annotations = 10'000;

// Cyrus tells sizes and the like in this way, and the special uses are imported with the folder.
bool is_the_servers(std::string_view name) {
  if (!take_prefix(name, "/private/")) take_prefix(name, "/shared/");
  return name == "specialuse" || name.starts_with("vendor/cmu/cyrus-") ||
         name.starts_with("vendor/vendor.dovecot/");
}

// The mailbox, and then in parentheses each name with its value. Without them, it is news of a change.
Result<void> read_annotation_names(Response& response, std::set<std::string>& names) {
  TRY(response.astring());
  if (!response.take(' ') || response.peek() != '(') return {};
  return response.list([&]() -> Result<void> {
    if (names.size() == max_annotations) return fail(Errc::too_large, "there are too many annotations");
    const std::string name = to_lower(TRY(response.astring()));
    TRY(response.expect(' '));
    if (response.take_word("NIL")) return {};
    if (!is_the_servers(name)) names.insert(name);
    return response.skip_value();
  });
}

}  // namespace

std::set<std::string> list_annotations(Session& session, const std::string& name, const std::string& place,
                                       Report& report) {
  std::set<std::string> names;
  if (!session.offers("METADATA") && !(name.empty() && session.offers("METADATA-SERVER"))) return names;
  const Handler collect = [&](const Untagged& it) {
    return it.name == "METADATA" ? read_annotation_names(it.rest, names) : Result<void>();
  };
  Command command{{"GETMETADATA (DEPTH infinity)"}};
  command.add_string(name).add(name.empty() ? " (/private)" : " (/private /shared)");
  const Result<Reply> reply = session.insist(command, collect);
  if (reply && reply->is_ok()) return names;
  const std::string text =
      "its annotations could not be listed: " + (reply ? reply->text : reply.error().message);
  // A server may offer the extension and have no place for annotations.
  reply && !reply->is_broken() ? report.notice(place, text) : report.shortfall(place, text);
  return names;
}

}  // namespace restante::transfer::remote
