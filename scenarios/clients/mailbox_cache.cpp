#include "scenarios/clients/mailbox_cache.h"

#include <algorithm>
#include <utility>

#include "io/text.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {

std::string MailboxCache::begin_selection(bool has_qresync) {
  has_qresync_ = has_qresync;
  exists_ = highest_fetched_ = 0;
  highest_told_.reset();
  if (has_qresync && modseq_ != 0) return fmt::format(" (QRESYNC ({} {}))", uid_validity_, modseq_);
  known_.clear();
  modseq_ = 0;
  return "";
}

MailboxCache::Known* MailboxCache::find(std::uint32_t uid) {
  const auto found = std::ranges::lower_bound(known_, uid, {}, &Known::uid);
  return found == known_.end() || found->uid != uid ? nullptr : &*found;
}

Result<void> MailboxCache::follow(const ImapClient::Line& line) {
  const std::string& text = line.text;
  if (text.starts_with("* OK [UIDVALIDITY ")) {
    const std::uint32_t told = TRY(line.number_after("UIDVALIDITY "));
    if (std::exchange(uid_validity_, told) != told) {
      known_.clear();
      modseq_ = 0;
    }
  }
  if (has_qresync_) TRY(follow_modseq(line));
  if (text.starts_with("t OK ") && known_.size() > exists_)
    return violation("a client is never told that letter {} or another has gone",
                     known_.back().message.letter);
  if (text.starts_with("* VANISHED ")) return follow_vanished(line);
  return is_digit(text.at(2)) ? follow_numbered(line) : Result<void>();
}

// As RFC 7162 has it in section 6.
Result<void> MailboxCache::follow_modseq(const ImapClient::Line& line) {
  if (line.text.contains("[HIGHESTMODSEQ ")) highest_told_ = TRY(line.number_after("[HIGHESTMODSEQ "));
  if (line.text.contains("MODSEQ ("))
    highest_fetched_ = std::max<std::uint64_t>(highest_fetched_, TRY(line.number_after("MODSEQ (")));
  if (!line.text.starts_with("t OK ")) return {};
  modseq_ = std::exchange(highest_told_, std::nullopt).value_or(std::max(modseq_, highest_fetched_));
  highest_fetched_ = 0;
  return {};
}

Result<void> MailboxCache::follow_vanished(const ImapClient::Line& line) {
  const ImapClient::Uids gone = TRY(ImapClient::expand(line.text.substr(line.text.rfind(' ') + 1)));
  std::erase_if(known_, [&](const Known& it) { return std::ranges::binary_search(gone, it.uid); });
  if (line.text.contains("(EARLIER)")) return {};
  if (gone.size() > exists_) return violation("{:?} with {} messages", line.text, exists_);
  exists_ -= gone.size();
  return {};
}

Result<void> MailboxCache::follow_numbered(const ImapClient::Line& line) {
  if (line.text.ends_with(" RECENT")) return {};
  const std::uint32_t number = TRY(line.number_after("* "));
  const bool is_exists = line.text.ends_with(" EXISTS");
  if (is_exists ? number < exists_ : number == 0 || number > exists_)
    return violation("{:?} with {} messages", line.text, exists_);
  if (is_exists) {
    exists_ = number;
    return {};
  }
  if (!line.text.ends_with(" EXPUNGE")) return follow_fetch(number, line);
  if (number <= known_.size()) known_.erase(known_.begin() + number - 1);
  --exists_;
  return {};
}

Result<void> MailboxCache::follow_fetch(std::uint32_t number, const ImapClient::Line& line) {
  const std::uint32_t uid = line.text.contains("(UID ") ? TRY(line.number_after("(UID ")) : 0;
  if (number == known_.size() + 1 && line.text.contains("BODY[]")) {
    const std::uint64_t letter = TRY(letters_.identify(line.literal));
    known_.push_back({uid, {letter}});
  }
  if (number > known_.size()) return {};
  Known& it = known_[number - 1];
  if (uid != 0 && it.uid != uid)
    return violation("message {} was UID {}, letter {}, and is now UID {}", number, it.uid, it.message.letter,
                     uid);
  const std::uint64_t modseq = line.text.contains("MODSEQ (") ? TRY(line.number_after("MODSEQ (")) : 0;
  if (modseq != 0) it.modseq = modseq;
  if (!line.text.contains("FLAGS (")) return {};
  it.message = {it.message.letter, line.flags()};
  ++it.flags_told;
  if (modseq != 0 &&
      user_.flags_at_modseq.try_emplace({{uid_validity_, it.uid}, modseq}, line.flags()).first->second !=
          line.flags())
    return violation("letter {} has two sets of flags at MODSEQ {}", it.message.letter, modseq);
  return {};
}

}  // namespace restante::scenarios
