#include <algorithm>

#include "core/imap/search_query.h"
#include "core/imap/session.h"
#include "io/text.h"

namespace restante::imap {
namespace {

Result<void> search_batch(Session& session, SearchQuery& query, Batch& batch,
                          std::vector<std::uint32_t>& found) {
  const auto note = [&](const NumberedMessage& it) {
    found.push_back(session.by_uid ? it.message.uid : it.number);
  };
  std::erase_if(batch, [&](const NumberedMessage& numbered) {
    const std::optional<bool> answer = query.matches_unread(numbered);
    if (answer == true) note(numbered);
    return answer.has_value();
  });
  std::vector<Result<mail::BlobReader>> blobs = session.selection->open_blobs(batch);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Result<bool> matches =
        blobs[i] ? query.matches(batch[i], *blobs[i]) : std::unexpected(blobs[i].error());
    if (!matches && TRY(session.selection->is_excused(batch[i].message, matches.error()))) continue;
    if (TRY(matches)) note(batch[i]);
  }
  return {};
}

}  // namespace

Reply search(Session& session) {
  wire::ImapReader& input = session.input;
  TRY(input.expect(' '));
  if (input.take_word("CHARSET")) {
    TRY(input.expect(' '));
    const std::string charset = to_upper(TRY(input.astring()));
    if (charset != "UTF-8" && charset != "US-ASCII")
      return "NO [BADCHARSET (UTF-8 US-ASCII)] Unknown charset";
    TRY(input.expect(' '));
  }
  SearchQuery query;
  TRY(query.read(input));
  TRY(input.end_command());

  Selection& selection = *session.selection;
  TRY(selection.catch_up(Selection::Expunges::hold_back));
  query.resolve_stars(selection.numbering());
  std::vector<std::uint32_t> found;
  TRY(selection.for_each_batch(selection.numbering().uids(),
                               [&](Batch& batch) { return search_batch(session, query, batch, found); }));

  std::ranges::sort(found);
  TRY(session.connection.send("* SEARCH"));
  for (const std::uint32_t number : found) TRY(session.connection.send(" " + std::to_string(number)));
  TRY(session.connection.send("\r\n"));
  return "OK Done";
}

}  // namespace restante::imap
