#pragma once

#include "core/chunks/address.h"
#include "core/mail/account/address_table.h"
#include "core/mail/account/login_settings.h"
#include "core/mail/account/scripts.h"
#include "core/mail/account/tracking.h"
#include "core/mail/mailbox/flags.h"
#include "core/mail/sharing/annotations.h"
#include "core/mail/write/departures.h"
#include "core/wire/dates.h"

// A snapshot is a tree whose nodes are chunks: Snapshot, AccountImage, PageImage, and the bytes of a message.
// What has not changed has the same address, so snapshots share it.
namespace restante::transfer {

using Stored = std::vector<chunks::Address>;            // Bytes, in chunks of 4 MiB.
using EarlierImages = std::map<std::uint64_t, Stored>;  // Of one account, by snapshot.
using AnnotationsByUser = std::map<mail::AccountId, mail::Annotations>;

struct MessageImage {
  static auto fields(auto& self) {
    return std::tuple_cat(
        std::tie(self.uid, self.blob, self.lasting_id, self.size, self.received, self.flags, self.bytes),
        codec::since<2>(self.uidl));
  }

  mail::Uid uid = 0;
  mail::BlobId blob;
  mail::BlobId lasting_id;
  std::uint64_t size = 0;
  wire::DateTime received;
  mail::Flags flags;
  Stored bytes;
  std::string uidl;
};

struct PageImage {
  static constexpr codec::Format format{"backup page", 2};
  static auto fields(auto& self) { return std::tie(self.messages); }
  std::vector<MessageImage> messages;  // By rising UID.
};

// One page of an account's history.
struct HistoryImage {
  static constexpr codec::Format format{"backup history", 1};
  static auto fields(auto& self) { return std::tie(self.page); }
  std::string page;
};

struct MailboxImage {
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.id, self.name, self.uses, self.counts, self.acl, self.annotations,
                                   self.uid_validity, self.uid_next, self.modseq, self.usage, self.uids,
                                   self.lost, self.page_uids, self.pages, self.is_stale),
                          codec::since<2>(self.origin));
  }
  std::uint32_t page_of(mail::Uid uid) const { return uid / page_uids; }

  mail::MailboxId id;
  std::string name;
  std::set<std::string> uses;
  bool counts = true;
  std::map<mail::AccountId, mail::Rights> acl;
  AnnotationsByUser annotations;
  std::uint32_t uid_validity = 0;
  mail::Uid uid_next = 1;
  mail::ModSeq modseq = 0;  // The next run copies what is newer.
  mail::Usage usage;        // Of the pages.
  mail::UidSet uids;        // Likewise.
  mail::UidSet lost;        // Messages that the mailbox had, and that could not be read.
  std::uint32_t page_uids = 1;
  std::map<std::uint32_t, Stored> pages;  // Those that have messages.
  bool is_stale = false;  // The mailbox could not be read, so this is as an earlier snapshot has it.
  std::optional<mail::MailboxId> origin;  // See mail::MailboxHeader.
};

// See mail::ObjectOwner::KeptMail.
struct KeptImage {
  static auto fields(auto& self) { return std::tie(self.record, self.bytes, self.blob); }

  std::string record;
  Stored bytes;
  mail::BlobId blob;
};

struct AccountImage {
  static constexpr codec::Format format{"backup account", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(
        std::tie(self.id, self.password_hash, self.quota, self.mailboxes, self.subscriptions,
                 self.annotations, self.seen_marks, self.names),
        codec::since<2>(self.stamp, self.departures, self.kept, self.losses, self.before_losses, self.login,
                        self.scripts, self.tracking, self.is_held, self.history));
  }

  mail::AccountId id;
  std::string password_hash;
  mail::Usage quota;
  std::vector<MailboxImage> mailboxes;  // By name.
  std::vector<std::string> subscriptions;
  AnnotationsByUser annotations;                       // The server's.
  std::map<mail::MailboxId, mail::UidSet> seen_marks;  // In public folders.
  std::map<mail::AccountId, std::string> names;        // Of the other accounts that it mentions.
  std::uint64_t stamp = 0;                             // See stamps.h.
  mail::Departures departures;
  std::vector<KeptImage> kept;
  std::uint64_t losses = 0;     // The account's token, before it was copied.
  EarlierImages before_losses;  // See losses.h.
  mail::LoginSettings login;
  mail::Scripts scripts;
  mail::TrackingPages tracking;
  bool is_held = false;
  std::vector<Stored> history;  // Each a HistoryImage.
};

struct Snapshot {
  struct Account {
    static auto fields(auto& self) { return std::tie(self.image, self.usage, self.is_stale); }
    Stored image;
    mail::Usage usage;
    bool is_stale = false;  // Like that of a MailboxImage.
  };

  static constexpr codec::Format format{"backup snapshot", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.taken, self.selection, self.failures, self.accounts),
                          codec::since<2>(self.addresses));
  }

  WallTime taken;
  std::set<std::string> selection;  // The accounts that were asked for; none stands for all.
  std::uint64_t failures = 0;       // Of the run that took it.
  std::map<std::string, Account> accounts;
  Stored addresses;  // A mail::Addresses, if it is of a whole store that has any.
};

inline constexpr const char* public_name = "#public";  // In place of an account's.

}  // namespace restante::transfer
