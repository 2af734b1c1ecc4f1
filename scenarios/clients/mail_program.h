#pragma once

#include "scenarios/clients/mailbox_cache.h"

namespace restante::scenarios {

// One user's IMAP client. It keeps its connection and its selected mailbox from step to step, and its caches
// for good. It acts on what they hold, however stale, and the judges take them for listings like any other.
class MailProgram : Pinned {
 public:
  MailProgram(ScriptState& shared, User& user, std::string name)
      : shared_(shared), user_(user), history_(user.history), name_(std::move(name)) {}

  Result<void> take(Step& step);  // As Client::take().
  bool has_picked() const { return has_picked_; }

 private:
  using Picked = std::map<std::size_t, MailboxCache::Known>;  // By number.

  void choose_mailboxes(Step& step) const;
  Result<void> connect(const Step& step);
  Result<void> follow(const ImapClient::Line& line);
  Result<void> carry_out(Step& step);
  Result<void> change_names(const Step& step);
  Result<void> append(Step& step);
  Result<void> select(const std::string& mailbox);
  Result<void> unselect();
  Result<void> fetch_from(std::uint32_t first);
  Result<void> fetch_new();
  Result<void> check_cache();
  void record(History::Listing listing);
  void list_cache(Moment asked, std::uint32_t first, std::uint32_t last);
  Result<void> act_on_messages(Step& step);
  Picked pick(Step& step);
  std::string command_for(std::string_view verb, const Step& step, const Picked& picked) const;
  std::vector<History::Change*> ask(History::Change::Kind kind, FlagMask flags, const Picked& picked);
  Result<void> store(const Step& step, const Picked& picked);
  Result<void> store_if_unchanged(const Step& step, const Picked& picked);
  void apply_own_change(const Step& step, const Picked& picked);
  Result<void> expunge(const Step& step, const Picked& picked);
  Result<void> transfer(const Step& step, const Picked& picked);

  ScriptState& shared_;
  User& user_;
  History& history_;
  std::string name_;
  std::unique_ptr<ImapClient> imap_;
  Step connected_by_;
  std::map<std::string, MailboxCache> caches_;
  std::string selected_;           // By the name that it had then.
  MailboxCache* cache_ = nullptr;  // Of that one.
  bool has_picked_ = false;
};

// A user is there from the start, and is gone only by a purge.
Result<void> check_existence(const User& user, Span span, bool exists);

}  // namespace restante::scenarios
