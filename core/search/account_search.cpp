#include "core/search/account_search.h"

#include <deque>

#include "core/mail/account/registry.h"
#include "core/mime/summary.h"
#include "core/mime/words.h"
#include "core/search/word_search.h"

namespace restante::search {
namespace {

constexpr std::uint32_t hits_at_once = 256;

// Leaves out those that have been expunged meanwhile.
Result<void> describe(mail::Context& context, mail::MailboxView& view, const std::string& name,
                      const mail::UidSet& uids, const Scores& scores, std::vector<Found>& all) {
  const mail::Messages messages = TRY(view.read(uids));
  std::vector<mail::Blob> blobs;
  for (const auto& [uid, message] : messages) blobs.push_back(message.blob);
  const mail::SummaryReader summaries(context.store(), view.ref().account, std::move(blobs));
  for (std::size_t next = 0; const auto& [uid, message] : messages) {
    const Result<mime::Summary> read = summaries.read(next++);
    if (failed_with(read, Errc::corrupt) &&
        !TRY(mail::MailboxView::look_up_uids(context, view.ref(), false)).contains(uid))
      continue;
    if (!read) return std::unexpected(read.error());
    all.push_back({name, uid, scores.at({view.ref().id, uid}), message.received,
                   mime::decode_words(read->root.value(mime::Field::from)),
                   mime::decode_words(read->root.value(mime::Field::subject))});
  }
  return {};
}

Scores best_of(const Scores& scores, std::size_t limit) {
  std::vector<std::pair<mail::Location, float>> ranked(scores.begin(), scores.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<mail::Location, float>::second);
  ranked.resize(std::min(ranked.size(), limit));
  return {ranked.begin(), ranked.end()};
}

}  // namespace

Result<std::vector<Found>> search_account(Service& service, mail::Account& account, std::string_view text,
                                          std::size_t limit) {
  const TextKey key{TextKey::Scope::everywhere, "", mime::casemap(text)};
  if (!WordQuery::suits(key)) return fail(Errc::invalid, "the query has no word");
  const WordQuery query = TRY(WordQuery::parse(key, service.options().text));
  std::deque<std::pair<std::string, mail::MailboxView>> mailboxes;
  std::vector<Range> ranges;
  for (mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
    Result<mail::MailboxView> opened = mail::MailboxView::open(service.context(), {account.id(), entry.id});
    if (failed_with(opened, Errc::not_found)) continue;
    mail::MailboxView& view = mailboxes.emplace_back(std::move(entry.name), TRY(std::move(opened))).second;
    ranges.push_back({&view, view.uids()});
  }

  const Scores scores = best_of(TRY(find_words(service, ranges, query)), limit);
  std::vector<Found> all;
  for (auto& [name, view] : mailboxes) {
    mail::UidSet uids;
    for (auto it = scores.lower_bound({view.ref().id});
         it != scores.end() && it->first.mailbox == view.ref().id; ++it)
      uids.append(it->first.uid);
    for (const mail::UidSet& part : uids.split(hits_at_once))
      TRY(tolerate(Errc::not_found, describe(service.context(), view, name, part, scores, all)));
  }
  std::ranges::stable_sort(all, std::greater(), &Found::score);
  return all;
}

}  // namespace restante::search
