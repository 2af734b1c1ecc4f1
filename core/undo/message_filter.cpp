#include "core/undo/message_filter.h"

#include "core/mail/history/history.h"
#include "core/mime/charset.h"
#include "core/mime/summary.h"
#include "core/search/scan.h"
#include "core/wire/imap_text.h"
#include "io/text.h"

namespace restante::undo {
namespace {

using Verdict = MessageFilter::Verdict;

constexpr std::size_t max_filter_bytes = 1000;
constexpr std::size_t judged_at_once = 128;

Result<bool> has_text(mail::Account& account, const mail::Blob& blob, const std::string& text) {
  search::Scan scan({});
  const std::size_t key =
      scan.add({.scope = search::TextKey::Scope::everywhere, .text = mime::casemap(text)});
  auto reader =
      TRY(std::move(mail::BlobReader::open(account.context().store(), account.id(), {&blob, 1}).front()));
  TRY(scan.look_through(reader));
  return scan.has_found(key);
}

}  // namespace

Result<void> MessageFilter::check() const {
  if (!wire::is_utf8(text) || text.size() > max_filter_bytes)
    return fail(Errc::invalid, "a search takes a text of up to 1,000 bytes of UTF-8");
  if (!text.empty() && collapse_spaces(text).empty())
    return fail(Errc::invalid, "a search needs more of a text than white space");
  if (!message_id.empty() && mail::bare_message_id(message_id).empty())
    return fail(Errc::invalid, "the Message-ID is empty");
  return {};
}

Result<std::vector<Verdict>> MessageFilter::judge(mail::Account& account,
                                                  std::span<const mail::Message> messages) const {
  if (is_empty()) return std::vector(messages.size(), Verdict::yes);
  const std::string wanted = mail::bare_message_id(message_id);
  std::vector<Verdict> verdicts;
  while (verdicts.size() < messages.size()) {
    TRY(sleep_for(0s));
    std::vector<mail::Blob> blobs;
    for (const mail::Message& it :
         messages.subspan(verdicts.size(), std::min(judged_at_once, messages.size() - verdicts.size())))
      blobs.push_back(it.blob);
    const mail::SummaryReader summaries(account.context().store(), account.id(),
                                        wanted.empty() ? std::vector<mail::Blob>() : blobs);
    const auto matches = [&](std::size_t i) -> Result<bool> {
      if (!wanted.empty() &&
          mail::bare_message_id(TRY(summaries.read(i)).root.value(mime::Field::message_id)) != wanted)
        return false;
      return text.empty() ? true : has_text(account, blobs[i], text);
    };
    for (std::size_t i = 0; i < blobs.size(); ++i) {
      const Result<bool> matched = matches(i);
      TRY(tolerate(Errc::corrupt, matched));
      const Verdict if_read = matched == true ? Verdict::yes : Verdict::no;
      verdicts.push_back(matched ? if_read : Verdict::unreadable);
    }
  }
  return verdicts;
}

std::vector<mail::Message> in_order(const mail::Messages& messages) {
  std::vector<mail::Message> all;
  all.reserve(messages.size());
  for (const auto& [uid, message] : messages) all.push_back(message);
  return all;
}

}  // namespace restante::undo
