#include "core/imap/commands/commands.h"
#include "core/imap/search/results.h"

namespace restante::imap {

Reply search(Session& session) {
  Results results;
  SearchKeys keys(session);
  TRY(session.input.expect(' '));
  TRY(results.read_options(session));
  const Result<void> charset = session.input.take_text("CHARSET ") ? keys.read_charset() : Result<void>();
  return results.send(session, "SEARCH", charset ? keys.read_and_search() : std::unexpected(charset.error()),
                      keys);
}

}  // namespace restante::imap
