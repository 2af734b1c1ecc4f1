#include "scenarios/ledger.h"

#include <algorithm>

#include "core/codec/bytes.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {
namespace {

constexpr std::string_view subject_field = "Subject: ";
constexpr std::size_t keywords_per_letter = 16;

std::string subject_of(std::string_view message) {
  message.remove_prefix(std::min(message.find(subject_field), message.size()));
  return std::string(message.substr(0, message.find('\r')));
}

}  // namespace

std::string Ledger::write_letter(std::uint64_t number, Random& random) {
  std::string letter = fmt::format("{}letter {}\r\n\r\n", subject_field, number);
  for (auto lines = draw_magnitude(random, 6); lines > 0; --lines) {
    letter.append(random.below(3), '.');
    letter += codec::to_hex(random.bytes(random.below(3) * 12)) + "\r\n";
  }
  return letter;
}

void Ledger::sending(const std::string& letter) {
  letters_[subject_of(letter)] = {.sent = letter, .delivery = {.made = now()}};
}

void Ledger::acknowledged(const std::string& letter, std::uint32_t uid) {
  Letter& known = letters_.at(subject_of(letter));
  known.delivery.confirm(now());
  if (uid != 0) known.uid = uid;
}

void Ledger::bounced(const std::string& letter) { letters_.at(subject_of(letter)).bounced = true; }

bool Ledger::has_bounces() const {
  return std::ranges::any_of(letters_, [](const auto& entry) { return entry.second.bounced; });
}

std::optional<Ledger::KeywordChange> Ledger::begin_keyword_change(Random& random) {
  if (by_uid_.empty()) return std::nullopt;
  const auto& [uid, letter] = *std::next(by_uid_.begin(), static_cast<int>(random.below(by_uid_.size())));
  for (auto& [name, keyword] : letter->keywords) {
    if (keyword.set.confirmed == not_yet || keyword.cleared.made != not_yet || random.one_in(2)) continue;
    keyword.cleared.made = now();
    return KeywordChange{uid, name, false};
  }
  if (letter->keywords.size() == keywords_per_letter) return std::nullopt;
  const std::string name = fmt::format("k{}", letter->keywords.size());
  letter->keywords[name].set.made = now();
  return KeywordChange{uid, name, true};
}

void Ledger::acknowledged(const KeywordChange& change) {
  Keyword& keyword = by_uid_.at(change.uid)->keywords.at(change.keyword);
  (change.present ? keyword.set : keyword.cleared).confirm(now());
}

Result<void> Ledger::check(Moment began, std::uint32_t uid_validity,
                           const std::vector<FetchedMessage>& listing) {
  if (uid_validity_.value_or(uid_validity) != uid_validity) return violation("UIDVALIDITY has changed");
  uid_validity_ = uid_validity;
  std::set<std::uint32_t> listed;
  Moment newest_request = 0;
  for (const FetchedMessage& message : listing) {
    Letter& letter = *TRY(identify(message));
    if (listed.lower_bound(message.uid) != listed.end() || letter.delivery.confirmed < newest_request) {
      return violation("UID {} is out of order", message.uid);
    }
    listed.insert(message.uid);
    newest_request = std::max(newest_request, letter.delivery.made);
    letter.delivery.confirm(now());
    TRY(check_keywords(began, letter, message));
  }
  for (const auto& [subject, letter] : letters_) {
    if (listed.contains(letter.uid)) continue;
    if (letter.delivery.confirmed < began) return violation("{:?} was acknowledged and is lost", subject);
    if (letter.uid != 0 && listed.upper_bound(letter.uid) != listed.end()) {
      return violation("UID {} is hidden behind a higher one", letter.uid);
    }
  }
  return {};
}

Result<Ledger::Letter*> Ledger::identify(const FetchedMessage& message) {
  const std::string subject = subject_of(message.bytes);
  if (!letters_.contains(subject)) return violation("UID {} is nothing that was sent here", message.uid);
  Letter& letter = letters_.at(subject);
  if (letter.bounced) return violation("{:?} was bounced and is there", subject);
  if (letter.uid == 0) letter.uid = message.uid;
  if (letter.uid != message.uid) return violation("{:?} has UID {} and {}", subject, letter.uid, message.uid);
  if (by_uid_.emplace(message.uid, &letter).first->second != &letter) {
    return violation("UID {} has been given out twice", message.uid);
  }
  if (letter.stored.empty()) letter.stored = message.bytes;
  if (message.bytes != letter.stored || message.bytes.substr(message.bytes.find(subject)) != letter.sent) {
    return violation("{:?} has changed", subject);
  }
  return &letter;
}

Result<void> Ledger::check_keywords(Moment began, Letter& letter, const FetchedMessage& message) {
  for (const std::string& flag : message.flags) {
    if (!letter.keywords.contains(flag)) return violation("nobody set {} on UID {}", flag, message.uid);
  }
  for (auto& [name, keyword] : letter.keywords) {
    if (message.flags.contains(name)) {
      if (keyword.cleared.confirmed < began) return violation("{} is back on UID {}", name, message.uid);
      keyword.set.confirm(now());
    } else if (keyword.set.confirmed < began) {
      if (keyword.cleared.made == not_yet) return violation("UID {} has lost {}", message.uid, name);
      keyword.cleared.confirm(now());
    }
  }
  return {};
}

}  // namespace restante::scenarios
