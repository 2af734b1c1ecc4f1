#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/codec/record.h"
#include "core/mail/uid_set.h"

namespace restante::jobs {

// The numbers of both are stored.
enum class Kind : std::uint8_t {
  scrub,
  index_check,
  index_rebuild,
  quota_recount,
  acl_reconcile,
  expunge,
  mailbox_delete,
  purge,
  retention
};
enum class State : std::uint8_t { planned, queued, running, done, drifted, failed, cancelled };

std::string_view name_of(Kind kind);
std::string_view name_of(State state);
std::vector<std::string> kind_names();
std::vector<std::string> state_names();
std::optional<Kind> kind_named(std::string_view name);
std::optional<State> state_named(std::string_view name);

// These remove the mail that an operator names, so they take one account, and only what their plan names.
constexpr bool removes_mail(Kind kind) { return kind >= Kind::expunge && kind <= Kind::purge; }
constexpr bool frees_space(Kind kind) { return removes_mail(kind) || kind == Kind::retention; }
constexpr bool needs_runner(State state) { return state == State::queued || state == State::running; }
constexpr bool has_ended(State state) { return state >= State::done; }

// What an operator asks for.
struct Request {
  static auto fields(auto& self) {
    return std::tie(self.kind, self.user, self.repairs, self.skips_idle, self.mailbox, self.older_than,
                    self.text);
  }
  bool operator==(const Request&) const = default;
  bool is_batch() const { return user.empty(); }

  Kind kind = Kind::scrub;
  std::string user;      // Empty for every account.
  bool repairs = false;  // Of a scrub or an index check.
  bool skips_idle = false;
  std::string mailbox;  // For an expunge, empty is all.
  // An expunge takes the messages that meet both, where they are given.
  std::optional<Duration> older_than;
  std::string text;
};

// What a job would remove of one mailbox. If that is no longer the same, its plan has drifted.
struct Target {
  static auto fields(auto& self) {
    return std::tie(self.mailbox, self.name, self.usage, self.uids, self.modseq);
  }
  bool operator==(const Target&) const = default;

  mail::MailboxId mailbox;
  std::string name;
  mail::Usage usage;
  mail::UidSet uids;        // Of an expunge.
  mail::ModSeq modseq = 0;  // Of a mailbox that is to be deleted.
};

struct Plan {
  static auto fields(auto& self) { return std::tie(self.request, self.made, self.account, self.targets); }

  Request request;
  WallTime made;
  mail::AccountId account;  // So a name that is purged and used again is not meant.
  std::vector<Target> targets;
};

// How far a job has got, and what it has found. Whoever takes it over goes on from here.
struct Checkpoint {
  static constexpr std::size_t most_notes = 50;
  static auto fields(auto& self) {
    return std::tuple_cat(std::tie(self.is_confirmed, self.after, self.accounts, self.skipped, self.findings,
                                   self.left_wrong, self.notes),
                          codec::since<2>(self.removed, self.near_quota));
  }
  void note(std::string_view text);

  bool is_confirmed = false;  // The plan has been found unchanged, and any part of it may be done.
  std::string after;          // A batch has done the accounts up to this one.
  std::uint64_t accounts = 0;
  std::uint64_t skipped = 0;  // Of those, as idle.
  std::uint64_t findings = 0;
  std::uint64_t left_wrong = 0;
  std::vector<std::string> notes;
  std::uint64_t removed = 0;     // Messages, by a retention job,
  std::uint64_t near_quota = 0;  // and the accounts that it has left near their quota.
};

struct Job {
  static constexpr codec::Format format{"job", 2};
  static auto fields(auto& self) {
    return std::tie(self.plan, self.state, self.since, self.checkpoint, self.error, self.is_cancelling,
                    self.runner, self.attempts, self.takeovers);
  }
  std::string hint() const { return std::string(name_of(state)) + " " + plan.request.user; }

  Plan plan;
  State state = State::planned;
  WallTime since;  // In that state.
  Checkpoint checkpoint;
  std::string error;  // Why it has ended as it has, or why its last attempt did.
  bool is_cancelling = false;
  std::uint64_t runner = 0;    // Drawn for each attempt. No other may write its checkpoint or its end.
  std::uint32_t attempts = 0;  // Since the checkpoint last moved.
  std::uint32_t takeovers = 0;
};

}  // namespace restante::jobs
