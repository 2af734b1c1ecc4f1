#pragma once

#include <vector>

#include "core/access/catalog.h"
#include "core/admin/operation.h"
#include "core/admin/service.h"
#include "core/wire/dates.h"

namespace restante::admin {

inline constexpr const char* public_name = "#public";  // In place of an account's.

// One run of an operation, whose arguments have been checked against its shape.
class Call : Pinned {
 public:
  static Result<Json> run(Service& service, const Caller& caller, const Operation& operation,
                          const Json& arguments, const Content& content);

  Service& service() { return service_; }
  mail::Context& context() { return service_.mail; }
  const Caller& caller() const { return caller_; }
  const Content& content() const { return content_; }

  // A missing argument is empty or false, unless a fallback is given.
  bool has(const char* name) const;
  std::string text(const char* name) const;
  std::vector<std::string> texts(const char* name) const;
  bool truth(const char* name) const;
  std::uint64_t number(const char* name, std::uint64_t fallback) const;
  Result<std::uint32_t> number_within(const char* name, std::uint32_t least, std::uint32_t most,
                                      std::uint32_t fallback = 0) const;
  Result<wire::DateTime> time(const char* name) const;  // Else now.
  // Takes a time, a date in UTC, or how long ago, such as "90m".
  Result<WallTime> moment(const char* name, WallTime fallback) const;

  // By the argument "name". The public folders, and a user of another source than the store, get their
  // account at the first operation that changes it.
  Result<auth::KnownUser> owner();
  Result<bool> names_unmade_account();
  Result<bool> names_master_user();
  Result<mail::Account> account();
  Result<access::Principal> principal();  // Its administrator.
  // By the argument "mailbox", which is a name unless it looks like an id.
  Result<access::ListedMailbox> mailbox(access::Principal& principal) const;

 private:
  Call(Service& service, const Caller& caller, const Json& arguments, const Content& content, bool changes)
      : service_(service), caller_(caller), arguments_(arguments), content_(content), changes_(changes) {}

  Result<void> note_in_history(const Operation& operation);

  Service& service_;
  const Caller& caller_;
  const Json& arguments_;
  const Content& content_;
  bool changes_;
  std::optional<auth::KnownUser> owner_;
};

Result<void> check_role(const Caller& caller, Role least);  // Errc::denied.

// The answer of an operation that has nothing to say.
Result<Json> done(const Result<void>& result);

// Passes mail on as IMAP serves it, however it was saved: see mime::SavedMessage. Errc::too_large past
// `limit`.
using Feed = std::function<Result<void>(const Sink&)>;
Result<void> convert_mail(const Feed& feed, std::uint64_t limit, const Sink& take);
Feed feed_of(const Content& content);

std::vector<Operation> account_operations();
std::vector<Operation> login_operations();
std::vector<Operation> address_operations();
std::vector<Operation> mailbox_operations();
std::vector<Operation> message_operations();
std::vector<Operation> script_operations();
std::vector<Operation> history_operations();
std::vector<Operation> undo_operations();
std::vector<Operation> job_operations();
std::vector<Operation> submission_operations();
std::vector<Operation> learning_operations();
std::vector<Operation> cluster_operations();

}  // namespace restante::admin
