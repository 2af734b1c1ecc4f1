#include "core/transfer/remote/listing.h"

#include <fmt/core.h>

#include <map>

#include "core/transfer/digest.h"
#include "core/transfer/remote/fetched.h"
#include "core/transfer/sorter.h"
#include "io/counted.h"

namespace restante::transfer::remote {
namespace {

constexpr std::size_t max_messages = 10'000'000;
constexpr std::size_t described_at_once = 4096;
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
  Lister(Session& session, const Folder& folder, const Scratch& scratch, Report& report)
      : session_(session), folder_(folder), report_(report), listing_{Spool<Listed>(scratch)} {}

  Result<FolderListing> run(const std::string& name) {
    TRY(TRY(learn_uids(name)).in_windows(described_at_once, std::bind_front(&Lister::list, this)));
    return std::move(listing_);
  }

 private:
  struct Uids {
    Spool<mail::Uid> rising;
    Reply reply;
  };

  // They come first and alone, since a server knows them even of messages that it cannot read.
  Result<Spool<mail::Uid>> learn_uids(const std::string& name) {
    for (int attempt = 1;; ++attempt) {
      const Examined examined = TRY(session_.examine(name));
      listing_.uid_validity = examined.uid_validity;
      listing_.uid_next = std::max<mail::Uid>(examined.uid_next, 1);
      listing_.modseq = examined.modseq;
      const std::uint64_t count = *examined.messages;
      if (count == 0) return Spool<mail::Uid>(listing_.messages.scratch());  // Some servers refuse "*" then.
      Uids uids = TRY(fetch_uids(count));
      // They are also fewer after an expunge, which the next attempt settles.
      if (uids.reply.is_ok() && uids.rising.size() >= count) return std::move(uids.rising);
      if (attempt < max_attempts) continue;
      leave_out(folder_.place, fmt::format("the server lists {} of its {}: {}", uids.rising.size(),
                                           counted(count, "message"), uids.reply.text));
      return std::move(uids.rising);
    }
  }

  // A server may name them in any order, and more than once.
  Result<Uids> fetch_uids(std::uint64_t expected) {
    Sorter<mail::Uid> named(listing_.messages.scratch());
    std::uint64_t count = 0;
    mail::Uid highest = 0;
    const Handler collect = on_fetch([&](const Fetched& fetched) -> Result<void> {
      if (fetched.uid == 0) return {};
      if (++count > max_messages) return fail(Errc::too_large, "there are too many messages");
      if (count <= expected || fetched.uid > highest) session_.note_progress();
      highest = std::max(highest, fetched.uid);
      return named.push(fetched.uid);
    });
    Uids uids{Spool<mail::Uid>(listing_.messages.scratch())};
    uids.reply = TRY(session_.ask({{"UID FETCH 1:* (UID)"}}, collect));
    mail::Uid last = 0;
    TRY(TRY(std::move(named).finish()).for_each([&](mail::Uid uid) {
      return std::exchange(last, uid) == uid ? Result<void>() : uids.rising.push(uid);
    }));
    return uids;
  }

  Result<void> list(std::span<const mail::Uid> uids) {
    for (const mail::Uid uid : uids) facts_.try_emplace(uid);
    bool asks_for_rest = true;
    for (auto it = facts_.begin(); it != facts_.end(); it = facts_.erase(it)) {
      const auto& [uid, facts] = *it;
      if (!facts.is_whole() && asks_for_rest) {
        const auto known =
            std::find_if(it, facts_.end(), [](const auto& next) { return next.second.is_whole(); });
        asks_for_rest = !TRY(describe(uid, std::prev(known)->first)).is_ok();
      }
      if (facts.is_sure() || TRY(look_closer(uid, facts))) TRY(add(uid, facts));
    }
    return {};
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
    listing_.is_complete = false;
  }

  Result<void> add(mail::Uid uid, const Facts& facts) {
    if (facts.lacks_date)
      report_.notice(message_place(folder_.place, uid), "its date is not valid, and becomes 1 January 1970");
    if (facts.lacks_keywords)
      report_.shortfall(message_place(folder_.place, uid),
                        "keywords that are too many or not valid are left out");
    // The highest UID of all would leave none for UIDNEXT.
    const bool keeps_uid = listing_.uid_validity != 0 && uid < UINT32_MAX;
    if (keeps_uid) listing_.uid_next = std::max(listing_.uid_next, uid + 1);
    Listed listed{{}, keeps_uid ? uid : 0, *facts.size, *facts.received, *facts.flags, {.remote_uid = uid}};
    listed.key = remote_key(folder_.name, listing_.uid_validity, listed);
    return listing_.messages.push(std::move(listed));
  }

  Session& session_;
  const Folder& folder_;
  Report& report_;
  FolderListing listing_;
  std::map<mail::Uid, Facts> facts_;  // Of one window.
};

}  // namespace

Result<FolderListing> list_messages(Session& session, const Folder& folder, const std::string& name,
                                    const Scratch& scratch, Report& report) {
  return Lister(session, folder, scratch, report).run(name);
}

// The zone of a date is the server's, and can change.
mail::BlobId remote_key(const std::string& folder, std::uint32_t uid_validity, const Listed& message) {
  return key_of(folder, uid_validity, message.location.remote_uid, message.received.utc, message.size);
}

}  // namespace restante::transfer::remote
