// RFC 5256.

#include "core/access/query/threads.h"
#include "core/imap/commands/commands.h"
#include "core/imap/search/results.h"

namespace restante::imap {
namespace {

// A message with one reply shares its list with that reply. Each of several replies begins a list of its own.
std::string thread_lists(const Session& session, const access::ThreadList& threads) {
  std::string text;
  std::vector<std::size_t> missing;  // For each open list, how many it has yet to hold.
  bool continues_list = false;
  for (const auto& [uid, replies] : threads) {
    if (!continues_list) text += '(';
    if (uid != 0) text += std::to_string(label_of(session, uid)) + (replies > 0 ? " " : "");
    continues_list = uid != 0 && replies == 1;
    if (continues_list) continue;
    for (missing.push_back(replies); !missing.empty() && missing.back() == 0; text += ')') {
      missing.pop_back();
      if (!missing.empty()) --missing.back();
    }
  }
  return text;
}

}  // namespace

Reply thread(Session& session) {
  TRY(session.input.expect(' '));
  const bool by_references = session.input.take_text("REFERENCES ");
  if (!by_references && !session.input.take_text("ORDEREDSUBJECT "))
    return "BAD Expected REFERENCES or ORDEREDSUBJECT";
  SearchKeys keys(session);
  TRY(keys.read_charset());
  const access::Found found = TRY(keys.read_and_search());

  const access::ThreadList threads =
      TRY(thread_hits(session.selection->opened(), found.hits,
                      by_references ? access::Threading::by_references : access::Threading::by_subject));
  TRY(session.untagged(threads.empty() ? "THREAD" : "THREAD " + thread_lists(session, threads)));
  return reply_to_search(found);
}

}  // namespace restante::imap
