#include "core/transfer/remote/fetched.h"

#include <fmt/core.h>

#include <array>

#include "io/text.h"

namespace restante::transfer::remote {
namespace {

constexpr std::array<std::pair<std::string_view, mail::Flag>, 5> system_flags = {{
    {"\\Seen", mail::Flag::seen},
    {"\\Answered", mail::Flag::answered},
    {"\\Flagged", mail::Flag::flagged},
    {"\\Deleted", mail::Flag::deleted},
    {"\\Draft", mail::Flag::draft},
}};

Result<void> read_flag(Response& response, Fetched& fetched) {
  const std::string flag = response.word();
  if (flag.empty()) return fail(Errc::invalid, "Expected a flag");
  for (const auto& [name, bit] : system_flags) {
    if (equals_ignoring_case(flag, name)) fetched.flags->add(bit);
  }
  if (flag.starts_with('\\')) return {};  // Others, such as \Recent, are the server's own affair.
  if (!std::ranges::all_of(flag, wire::is_atom_char) || !fetched.flags->add(flag))
    fetched.lacks_keywords = true;
  return {};
}

Result<void> read_item(Response& response, const BodySink& body, Fetched& fetched) {
  std::string name = to_upper(response.until(" ()["));
  if (response.peek() == '[') name += response.until("]");  // A section can hold spaces.
  name += response.word();
  TRY(response.expect(' '));
  if (response.take_word("NIL")) return {};
  if (name == "UID") {
    fetched.uid = TRY(response.nonzero_number());
  } else if (name == "RFC822.SIZE") {
    fetched.size = TRY(response.number());
  } else if (name == "INTERNALDATE") {
    fetched.date = TRY(response.astring());
  } else if (name == "FLAGS") {
    fetched.flags.emplace();
    return response.list([&] { return read_flag(response, fetched); });
  } else if (name == "BODY[]" && body && !std::exchange(fetched.has_body, true)) {
    return response.stream_string([&](std::string_view bytes) { return body(fetched.uid, bytes); });
  } else {
    return response.skip_value();
  }
  return {};
}

}  // namespace

Handler on_fetch(std::function<Result<void>(Fetched)> take, BodySink body) {
  return [take = std::move(take), body = std::move(body)](const Untagged& it) -> Result<void> {
    if (it.name != "FETCH") return {};
    Fetched fetched;
    TRY(it.rest.list([&] { return read_item(it.rest, body, fetched); }));
    return take(std::move(fetched));
  };
}

Result<bool> is_gone(Session& session, mail::Uid uid) {
  TRY(session.insist({{"NOOP"}}));  // Until it has told us of an expunge, a server keeps up the pretence.
  bool is_named = false;
  const Handler look = on_fetch([&](const Fetched& fetched) -> Result<void> {
    is_named |= fetched.uid == uid;
    return {};
  });
  const Command command{{fmt::format("UID FETCH {} (UID)", uid)}};
  return TRY(session.insist(command, look)).is_ok() && !is_named;
}

std::string message_place(const std::string& folder_place, mail::Uid uid) {
  return fmt::format("{}/;UID={}", folder_place, uid);
}

std::string why_missing(const Reply& reply) {
  return "the server cannot read this message: " + (reply.is_ok() ? "it sends nothing of it" : reply.text);
}

}  // namespace restante::transfer::remote
