#include "core/transfer/backup/moved_mail.h"

#include "core/mail/account/registry.h"
#include "core/transfer/digest.h"
#include "core/transfer/sorter.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t entries_in_memory = 1024;

// One copy of a message, in the store or in the snapshot.
struct Occurrence {
  static auto fields(auto& self) {
    return std::tie(self.key, self.is_saved, self.mailbox, self.uid, self.saved_in);
  }

  mail::BlobId key;
  bool is_saved = false;
  mail::MailboxId mailbox;  // In the store: where it is, or where it would be restored.
  mail::Uid uid = 0;
  mail::MailboxId saved_in;
};
using Move = std::pair<Occurrence, Occurrence>;  // Where the snapshot has it, and where it is.

class MoveFinder : Pinned {
 public:
  explicit MoveFinder(mail::Account& account)
      : account_(account),
        scratch_(Scratch::of(account.context())),
        occurrences_(scratch_, ordered_by(&Occurrence::key)),
        moves_(scratch_,
               ordered_by([](const Move& it) { return std::tie(it.second.mailbox, it.second.uid); })) {}

  Result<MovedMail> run(const AccountImage& image, SnapshotSource& source) {
    const std::vector<mail::MailboxEntry> entries = TRY(list_mailboxes(account_));
    for (const mail::MailboxEntry& entry : entries) {
      // What cannot be read excuses nothing.
      const Result<void> added = add_stored(entry.id);
      if (!failed_with(added, Errc::corrupt)) TRY(tolerate(Errc::not_found, added));
    }
    TRY(add_saved(image, source, entries));

    std::vector<Occurrence> copies;
    TRY(TRY(std::move(occurrences_).finish()).for_each([&](const Occurrence& next) -> Result<void> {
      if (!copies.empty() && copies.back().key != next.key) TRY(pair_off(std::exchange(copies, {})));
      copies.push_back(next);
      return {};
    }));
    TRY(pair_off(std::move(copies)));
    return keep_sound_moves();
  }

 private:
  Result<void> add_stored(const mail::MailboxId& mailbox) {
    mail::MailboxView view = TRY(mail::MailboxView::open(account_.context(), {account_.id(), mailbox}));
    for (const mail::UidSet& part : view.uids().split(entries_in_memory)) {
      for (const mail::Message& message : TRY(read_entries(view, part)).messages)
        TRY(occurrences_.push({message.lasting_id(), false, mailbox, message.uid}));
    }
    return {};
  }

  // A saved mailbox is restored into its original, or else into the one of its name.
  Result<void> add_saved(const AccountImage& image, SnapshotSource& source,
                         const std::vector<mail::MailboxEntry>& entries) {
    std::set<mail::MailboxId> ids;
    std::map<std::string_view, mail::MailboxId> by_name;
    for (const mail::MailboxEntry& entry : entries) {
      ids.insert(entry.id);
      by_name[entry.name] = entry.id;
    }
    const std::vector<Folder> folders = TRY(source.contents()).folders;
    for (auto folder = folders.begin(); const MailboxImage& saved : image.mailboxes) {
      const mail::MailboxId target =
          ids.contains(saved.id) || !by_name.contains(saved.name) ? saved.id : by_name.at(saved.name);
      TRY(TRY(source.open(*folder++)).messages.for_each([&](const Listed& it) {
        return occurrences_.push({it.key, true, target, it.uid, saved.id});
      }));
    }
    return {};
  }

  // Within a mailbox, copies pair off as in a Match: by UID, and then in their order. The rest have moved.
  Result<void> pair_off(std::vector<Occurrence> copies) {
    std::map<std::pair<mail::MailboxId, mail::Uid>, Occurrence> stored;
    for (const Occurrence& it : copies) {
      if (!it.is_saved) stored[{it.mailbox, it.uid}] = it;
    }
    std::erase_if(
        copies, [&](const Occurrence& it) { return !it.is_saved || stored.erase({it.mailbox, it.uid}) > 0; });
    std::erase_if(copies, [&](const Occurrence& it) {
      const auto beside = stored.lower_bound({it.mailbox, 0});
      const bool has_stayed = beside != stored.end() && beside->second.mailbox == it.mailbox;
      if (has_stayed) stored.erase(beside);
      return has_stayed;
    });
    auto surplus = stored.begin();
    for (auto saved = copies.begin(); saved != copies.end() && surplus != stored.end(); ++saved, ++surplus)
      TRY(moves_.push({*saved, surplus->second}));
    return {};
  }

  Result<MovedMail> keep_sound_moves() {
    Sorter<std::pair<mail::MailboxId, mail::Uid>> sound(scratch_);
    TRY(TRY(std::move(moves_).finish())
            .in_windows(entries_in_memory, [&](std::span<Move> window) -> Result<void> {
              std::map<mail::MailboxId, std::map<mail::Uid, const Occurrence*>> by_place;
              for (const auto& [saved, stored] : window) by_place[stored.mailbox][stored.uid] = &saved;
              for (const auto& [mailbox, saved] : by_place) {
                const Result<std::vector<mail::Uid>> uids =
                    sound_among(mailbox, mail::UidSet::keys_of(saved));
                TRY(tolerate(Errc::not_found, uids));
                for (const mail::Uid uid : uids.value_or(std::vector<mail::Uid>()))
                  TRY(sound.push({saved.at(uid)->saved_in, saved.at(uid)->uid}));
              }
              return {};
            }));
    MovedMail moved;
    TRY(TRY(std::move(sound).finish()).for_each([&](const auto& it) -> Result<void> {
      moved[it.first].append(it.second);
      return {};
    }));
    return moved;
  }

  // A copy that the next EXPUNGE removes is as good as gone.
  Result<std::vector<mail::Uid>> sound_among(const mail::MailboxId& mailbox, const mail::UidSet& uids) {
    mail::MailboxView view = TRY(mail::MailboxView::open(account_.context(), {account_.id(), mailbox}));
    const std::vector<mail::Message> messages = TRY(read_entries(view, uids)).messages;
    Digests read;
    TRY(read_stored(account_.context(), view.ref(), messages, read));
    std::vector<mail::Uid> sound;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (read.of(i) && !messages[i].flags.has(mail::Flag::deleted)) sound.push_back(messages[i].uid);
    }
    return sound;
  }

  mail::Account& account_;
  Scratch scratch_;
  Sorter<Occurrence> occurrences_;
  Sorter<Move> moves_;
};

}  // namespace

Result<MovedMail> find_moved_mail(mail::Account& account, const AccountImage& image, SnapshotSource& source) {
  return MoveFinder(account).run(image, source);
}

}  // namespace restante::transfer
