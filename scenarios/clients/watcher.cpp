#include "scenarios/clients/watcher.h"

#include <algorithm>
#include <utility>

#include "io/scheduler.h"
#include "io/text.h"
#include "scenarios/scenario.h"

namespace restante::scenarios {

Result<void> Watcher::take(const Step& step) {
  // It has a habit for as long as it has a connection.
  if (step.server != opened_by_.server || step.box != opened_by_.box) imap_.reset();
  Result<void> done = imap_ ? Result<void>() : open(step);
  if (done) done = look(step);
  if (!done) imap_.reset();
  return done;
}

Result<void> Watcher::open(const Step& step) {
  opened_by_ = step;
  exists_ = highest_fetched_ = 0;
  highest_told_.reset();
  imap_ = TRY(ImapClient::connect(shared_.deployment.ports().network,
                                  *shared_.deployment.endpoints(step.server).imap, user_.name, password));
  imap_->hand_lines_to(std::bind_front(&Watcher::follow, this));
  if ((step.pick & qresync) != 0) TRY(imap_->run("ENABLE QRESYNC"));
  if ((step.pick & qresync) == 0 || view().modseq == 0) view() = {};
  const std::string memory =
      view().modseq == 0 ? "" : fmt::format(" (QRESYNC ({} {}))", view().uid_validity, view().modseq);
  TRY(imap_->run("SELECT " + step.box + memory));
  if ((step.pick & notify) != 0)
    TRY(imap_->run("NOTIFY SET (SELECTED (MessageNew MessageExpunge FlagChange))"));
  return {};
}

Result<void> Watcher::look(const Step& step) {
  const Duration pause = 1ms * static_cast<std::int64_t>(step.amount);
  TRY((opened_by_.pick & notify) != 0 ? sleep_for(pause) : imap_->idle(pause));
  const std::vector<Known>& known = view().known;
  History::Listing listing{{shared_.now()}, step.box, view().uid_validity};
  const auto answer = TRY(imap_->execute(
      fmt::format("UID FETCH {}:* (FLAGS BODY.PEEK[])", known.empty() ? 1 : known.back().uid + 1)));
  if (answer.back().text.contains("[EXPUNGEISSUED]")) return {};
  if (known.size() != exists_) return violation("a watcher knows {} of {} messages", known.size(), exists_);
  for (const Known& it : known) listing.messages[it.uid] = it.message;
  listing.span.answered = shared_.now();
  // The last flags of a message that has just been expunged need not be told.
  const std::uint64_t expunges_before = expunges_;
  TRY(imap_->run("NOOP"));
  if (expunges_ == expunges_before) user_.history.listings.push_back(std::move(listing));
  return {};
}

Result<void> Watcher::follow(const ImapClient::Line& line) {
  const std::string& text = line.text;
  if (text.starts_with("* BYE ") && text.contains("deleted") && is_lasting(opened_by_.box) &&
      user_.purge.asked == unanswered)
    return violation("a watcher of {} is told {:?}", opened_by_.box, text);
  if (text.starts_with("* OK [UIDVALIDITY ")) {
    const std::uint32_t uid_validity = TRY(line.number_after("UIDVALIDITY "));
    if (uid_validity != view().uid_validity) view() = {uid_validity};
  }
  if ((opened_by_.pick & qresync) != 0) TRY(follow_modseq(line));
  if (text.starts_with("* VANISHED ")) return follow_vanished(line);
  return is_digit(text.at(2)) ? follow_numbered(line) : Result<void>();
}

// As RFC 7162 has it in section 6.
Result<void> Watcher::follow_modseq(const ImapClient::Line& line) {
  if (line.text.contains("[HIGHESTMODSEQ ")) highest_told_ = TRY(line.number_after("[HIGHESTMODSEQ "));
  if (line.text.contains("MODSEQ ("))
    highest_fetched_ = std::max<std::uint64_t>(highest_fetched_, TRY(line.number_after("MODSEQ (")));
  if (!line.text.starts_with("t OK ")) return {};
  view().modseq =
      std::exchange(highest_told_, std::nullopt).value_or(std::max(view().modseq, highest_fetched_));
  highest_fetched_ = 0;
  return {};
}

Result<void> Watcher::follow_vanished(const ImapClient::Line& line) {
  const ImapClient::Uids gone = TRY(ImapClient::expand(line.text.substr(line.text.rfind(' ') + 1)));
  std::erase_if(view().known, [&](const Known& it) { return std::ranges::binary_search(gone, it.uid); });
  if (line.text.contains("(EARLIER)")) return {};
  if (gone.size() > exists_) return violation("{:?} with {} messages", line.text, exists_);
  exists_ -= gone.size();
  ++expunges_;
  return {};
}

Result<void> Watcher::follow_numbered(const ImapClient::Line& line) {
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
  std::vector<Known>& known = view().known;
  if (number <= known.size()) known.erase(known.begin() + number - 1);
  --exists_;
  ++expunges_;
  return {};
}

Result<void> Watcher::follow_fetch(std::uint32_t number, const ImapClient::Line& line) {
  std::vector<Known>& known = view().known;
  const std::uint32_t uid = TRY(line.number_after("(UID "));
  if (number == known.size() + 1 && line.text.contains("BODY[]")) {
    const std::uint64_t letter = TRY(shared_.letters.identify(line.literal));
    known.push_back({uid, {letter}});
  }
  if (number > known.size()) return {};
  Known& it = known[number - 1];
  if (it.uid != uid) return violation("message {} was UID {} and is now {}", number, it.uid, uid);
  it.message.flags = line.flags();
  return {};
}

}  // namespace restante::scenarios
