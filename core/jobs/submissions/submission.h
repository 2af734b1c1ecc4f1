#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/codec/record.h"
#include "core/jobs/submissions/envelope.h"
#include "core/mail/blob/blob.h"

namespace restante::jobs::submissions {

// Only `sending` ever leads back, to `pending`. Nobody outside sees the first and the last.
enum class State : std::uint8_t { draft, pending, sending, sent, failed, unknown, cancelled, discarded };

// At least so long after its end a retry can tell that a script's mail was sent.
inline constexpr Duration scripts_retention = 24h * 7;

enum class Purpose : std::uint8_t {
  users_own,  // If it fails, the user gets a notice.
  // These are a script's.
  automatic,  // Only the log tells of its failure.
  only_copy,  // A redirect of mail that no mailbox has. If it fails, the mail goes into the INBOX.
};

struct Recipient {
  enum class Outcome : std::uint8_t { unsent, accepted, refused, unknown };

  static auto fields(auto& self) { return std::tie(self.address, self.outcome, self.reply); }

  std::string address;
  Outcome outcome = Outcome::unsent;
  std::string reply;  // The relay's last that concerned this recipient.
};

struct Submission {
  static constexpr codec::Format format{"submission", 2};
  static auto fields(auto& self) {
    return std::tuple_cat(
        std::tie(self.account, self.user, self.copy, self.has_copy, self.state, self.sender, self.recipients,
                 self.needs, self.created, self.hold_until, self.ended, self.expires, self.due,
                 self.generation, self.attempts, self.claim, self.is_handed_over, self.detail),
        codec::since<2>(self.owes_notice, self.first_notice_uid, self.purpose));
  }

  std::string id() const { return copy.id.hex(); }
  bool is_visible() const { return state != State::draft && state != State::discarded; }
  bool has_ended() const { return is_visible() && state != State::pending && state != State::sending; }
  std::string hint() const { return is_visible() ? account.hex() : "-"; }

  // Makes it due at once, for the sake of its notice and its copy.
  void end(State outcome, WallTime now, Duration retention);

  mail::AccountId account;
  std::string user;  // The account's name.
  mail::Blob copy;   // In the account's namespace.
  bool has_copy = true;
  State state = State::draft;
  std::string sender;
  std::vector<Recipient> recipients;
  Needs needs;
  WallTime created;
  WallTime hold_until;
  WallTime ended;
  WallTime expires;
  WallTime due;                  // Of the next visit,
  std::uint64_t generation = 1;  // and how many such times it has had.
  std::uint32_t attempts = 0;
  std::uint64_t claim = 0;      // A random token of the latest attempt.
  bool is_handed_over = false;  // That attempt may have sent the line that ends the message.
  std::string detail;           // Why that attempt ended as it did.
  bool owes_notice = false;     // It has ended, and its user is yet to learn that someone may lack the mail.
  mail::Uid first_notice_uid = 0;  // See Notice.
  Purpose purpose = Purpose::users_own;
};

std::string_view name_of(State state);
std::string_view name_of(Recipient::Outcome outcome);

}  // namespace restante::jobs::submissions
