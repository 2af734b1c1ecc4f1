#include "core/transfer/backup/moved_mail.h"

#include "core/mail/account/registry.h"
#include "core/repair/salvage/orphans.h"
#include "core/transfer/digest.h"
#include "core/transfer/sorter.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

constexpr std::uint32_t entries_in_memory = 1024;

// One copy of a message, in the store or in the snapshot.
struct Occurrence {
  static auto fields(auto& self) {
    return std::tie(self.key, self.is_saved, self.mailbox, self.uid, self.saved_in, self.is_doomed);
  }

  mail::BlobId key;
  bool is_saved = false;
  mail::MailboxId mailbox;  // In the store: where it is, or where it would be restored.
  mail::Uid uid = 0;
  mail::MailboxId saved_in;
  bool is_doomed = false;  // The next EXPUNGE removes it, or the end of this restore.
};
using SavedByUid = std::map<mail::Uid, const Occurrence*>;  // By the UID of its copy in the store.
using Move = std::pair<Occurrence, Occurrence>;             // Where the snapshot has it, and where it is.

// A saved message, with the digest of the copy that seems to be it.
struct Candidate {
  static auto fields(auto& self) { return std::tie(self.saved_in, self.uid, self.digest); }
  auto operator<=>(const Candidate&) const = default;

  mail::MailboxId saved_in;
  mail::Uid uid = 0;
  mail::BlobId digest;
};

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
      const Result<void> added = add_stored(entry.id, entry.name == repair::recovered_name);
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
    return keep_equal(TRY(read_moved_copies()), image, source);
  }

 private:
  Result<void> add_stored(const mail::MailboxId& mailbox, bool is_recovered) {
    mail::MailboxView view = TRY(mail::MailboxView::open(account_.context(), {account_.id(), mailbox}));
    for (const mail::UidSet& part : view.uids().split(entries_in_memory)) {
      for (const mail::Message& message : TRY(read_entries(view, part)).messages)
        TRY(occurrences_.push({message.lasting_id(),
                               false,
                               mailbox,
                               message.uid,
                               {},
                               message.flags.has(mail::Flag::deleted) ||
                                   (is_recovered && message.flags.has(repair::recovered_keyword))}));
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
    std::erase_if(stored, [](const auto& it) { return it.second.is_doomed; });
    auto surplus = stored.begin();
    for (auto saved = copies.begin(); saved != copies.end() && surplus != stored.end(); ++saved, ++surplus)
      TRY(moves_.push({*saved, surplus->second}));
    return {};
  }

  Result<Spool<Candidate>> read_moved_copies() {
    Sorter<Candidate> candidates(scratch_);
    TRY(TRY(std::move(moves_).finish())
            .in_windows(entries_in_memory, [&](std::span<Move> window) -> Result<void> {
              std::map<mail::MailboxId, SavedByUid> by_place;
              for (const auto& [saved, stored] : window) by_place[stored.mailbox][stored.uid] = &saved;
              for (const auto& [mailbox, saved] : by_place)
                TRY(tolerate(Errc::not_found, read_copies_in(mailbox, saved, candidates)));
              return {};
            }));
    return std::move(candidates).finish();
  }

  Result<void> read_copies_in(const mail::MailboxId& mailbox, const SavedByUid& saved,
                              Sorter<Candidate>& candidates) {
    mail::MailboxView view = TRY(mail::MailboxView::open(account_.context(), {account_.id(), mailbox}));
    const std::vector<mail::Message> messages =
        TRY(read_entries(view, mail::UidSet::keys_of(saved))).messages;
    Digests read;
    TRY(read_stored(account_.context(), view.ref(), messages, read));
    for (std::size_t i = 0; i < messages.size(); ++i) {
      const Occurrence& original = *saved.at(messages[i].uid);
      if (read.of(i)) TRY(candidates.push({original.saved_in, original.uid, *read.of(i)}));
    }
    return {};
  }

  // Equal keys are no proof: that of an imported message is only its file's name and size.
  static Result<MovedMail> keep_equal(const Spool<Candidate>& candidates, const AccountImage& image,
                                      SnapshotSource& source) {
    std::map<mail::MailboxId, Folder> folders;
    auto saved = image.mailboxes.begin();
    for (Folder& folder : TRY(source.contents()).folders) folders[saved++->id] = std::move(folder);

    MovedMail moved;
    TRY(candidates.for_each([&](const Candidate& it) -> Result<void> {
      if (moved.try_emplace(it.saved_in).second) TRY(source.open(folders.at(it.saved_in)));
      const Listed listed{.uid = it.uid};
      Digests read;
      TRY(source.read({&listed, 1}, read));
      if (read.of(0) && *read.of(0) == it.digest) moved[it.saved_in].append(it.uid);
      return {};
    }));
    return moved;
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
