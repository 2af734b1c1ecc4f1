#include "core/transfer/remote/listing.h"

#include <fmt/core.h>

#include <map>

#include "core/transfer/digest.h"
#include "core/transfer/remote/fetched.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_messages = 10'000'000;
constexpr int max_attempts = 3;

// A server may spread these over several responses.
struct Facts {
  bool is_whole() const { return size && received && flags; }
  // A size of 0 is also what Dovecot tells of a message that has just been expunged.
  bool is_sure() const { return is_whole() && *size > 0; }

  std::optional<std::uint64_t> size;
  std::optional<wire::DateTime> received;
  std::optional<mail::Flags> flags;
  bool lacks_date = false;
  bool lacks_keywords = false;
};

class Lister {
 public:
  Lister(Session& session, const Folder& folder, Report& report)
      : session_(session), folder_(folder), report_(report) {}

  Result<Opened> run(const std::string& name) {
    TRY(learn_uids(name));
    bool asks_for_rest = true;
    for (auto it = facts_.begin(); it != facts_.end(); it = facts_.erase(it)) {
      const auto& [uid, facts] = *it;
      if (!facts.is_whole() && asks_for_rest) {
        const auto known =
            std::find_if(it, facts_.end(), [](const auto& next) { return next.second.is_whole(); });
        asks_for_rest = !TRY(describe(uid, std::prev(known)->first)).is_ok();
      }
      if (facts.is_sure() || TRY(look_closer(uid, facts))) add(uid, facts);
    }
    return std::move(opened_);
  }

 private:
  // They come first and alone, since a server knows them even of messages that it cannot read.
  Result<void> learn_uids(const std::string& name) {
    const Handler collect = on_fetch([&](const Fetched& fetched) -> Result<void> {
      if (facts_.size() == max_messages) return fail(Errc::too_large, "there are too many messages");
      if (fetched.uid != 0 && facts_.try_emplace(fetched.uid).second) session_.note_progress();
      return {};
    });
    FolderListing& listing = opened_.listing;
    for (int attempt = 1;; ++attempt) {
      facts_.clear();
      const Examined examined = TRY(session_.examine(name));
      listing = {examined.uid_validity, std::max<mail::Uid>(examined.uid_next, 1), examined.modseq};
      if (*examined.messages == 0) return {};  // Some servers refuse "*" then.
      const Reply reply = TRY(session_.ask({{"UID FETCH 1:* (UID)"}}, collect));
      // They are also fewer after an expunge, which the next attempt settles.
      if (reply.is_ok() && facts_.size() >= *examined.messages) return {};
      if (attempt < max_attempts) continue;
      leave_out(folder_.place, fmt::format("the server lists {} of its {} messages: {}", facts_.size(),
                                           *examined.messages, reply.text));
      return {};
    }
  }

  Result<Reply> describe(mail::Uid first, mail::Uid last) {
    const Handler collect = on_fetch([&](Fetched fetched) -> Result<void> {
      if (const auto known = facts_.find(fetched.uid); known != facts_.end())
        merge(std::move(fetched), known->second);
      return {};
    });
    const Command command{{fmt::format("UID FETCH {}:{} (UID FLAGS INTERNALDATE RFC822.SIZE)", first, last)}};
    return session_.ask(command, collect);
  }

  void merge(Fetched fetched, Facts& facts) {
    const bool was_whole = facts.is_whole();
    if (fetched.size) facts.size = fetched.size;
    if (fetched.date) {
      const auto received = wire::parse_imap_date_time(*fetched.date);
      facts.received = received.value_or(wire::DateTime{});  // Not the present: the key must stay the same.
      facts.lacks_date = !received;
    }
    if (fetched.flags) {
      facts.flags = std::move(fetched.flags);
      facts.lacks_keywords = fetched.lacks_keywords;
    }
    if (!was_whole && facts.is_whole()) session_.note_progress();
  }

  // Asks for it alone, so that a failure is its own. Returns whether to list it.
  Result<bool> look_closer(mail::Uid uid, const Facts& facts) {
    const Reply reply = TRY(describe(uid, uid));
    if (facts.is_sure()) return true;
    if (TRY(is_gone(session_, uid))) return false;
    if (!facts.is_whole()) leave_out(message_place(folder_.place, uid), why_missing(reply));
    return facts.is_whole();
  }

  void leave_out(const std::string& place, const std::string& why) {
    report_.failure(place, why);
    opened_.listing.is_complete = false;
  }

  void add(mail::Uid uid, const Facts& facts) {
    if (facts.lacks_date)
      report_.notice(message_place(folder_.place, uid), "its date is not valid, and becomes 1 January 1970");
    if (facts.lacks_keywords)
      report_.notice(message_place(folder_.place, uid),
                     "keywords that are too many or not valid are left out");
    FolderListing& listing = opened_.listing;
    // The highest UID of all would leave none for UIDNEXT.
    const bool keeps_uid = listing.uid_validity != 0 && uid < UINT32_MAX;
    if (keeps_uid) listing.uid_next = std::max(listing.uid_next, uid + 1);
    // The zone of a date is the server's, and can change.
    const mail::BlobId key =
        key_of(folder_.name, listing.uid_validity, uid, facts.received->utc, *facts.size);
    listing.messages.push_back({key, keeps_uid ? uid : 0, *facts.size, *facts.received, *facts.flags});
    opened_.stored.push_back({uid, *facts.size});
  }

  Session& session_;
  const Folder& folder_;
  Report& report_;
  std::map<mail::Uid, Facts> facts_;
  Opened opened_;
};

}  // namespace

Result<Opened> list_messages(Session& session, const Folder& folder, const std::string& name,
                             Report& report) {
  return Lister(session, folder, report).run(name);
}

}  // namespace restante::transfer::remote
