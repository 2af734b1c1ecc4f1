#include "core/transfer/remote/namespaces.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_namespaces = 256;

Result<void> read_namespaces(Response& response, std::vector<Namespace>& spaces) {
  using enum Namespace::Kind;
  spaces.clear();
  for (const Namespace::Kind kind : {personal, other_users, shared}) {
    response.take(' ');
    if (response.take_word("NIL")) continue;
    TRY(response.list([&]() -> Result<void> {
      if (spaces.size() == max_namespaces) return fail(Errc::too_large, "there are too many namespaces");
      TRY(response.expect('('));
      Namespace& space = spaces.emplace_back(TRY(response.astring()), kind);
      if (response.take(' ')) space.separator = TRY(read_separator(response));
      while (!response.take(')')) TRY(response.skip_value());
      return {};
    }));
  }
  return {};
}

}  // namespace

Result<char> read_separator(Response& response) {
  if (response.take_word("NIL")) return '\0';
  return TRY(response.astring()).c_str()[0];
}

Result<std::vector<Namespace>> list_namespaces(Session& session) {
  std::vector<Namespace> spaces{Namespace{}};
  if (!session.offers("NAMESPACE") && !session.offers("IMAP4REV2")) return spaces;
  const Handler collect = [&](const Untagged& it) {
    return it.name == "NAMESPACE" ? read_namespaces(it.rest, spaces) : Result<void>();
  };
  const Reply reply = TRY(session.insist({{"NAMESPACE"}}, collect));
  if (!reply.is_ok()) return fail(Errc::io, "NAMESPACE: " + reply.text);
  return spaces;
}

}  // namespace restante::transfer::remote
