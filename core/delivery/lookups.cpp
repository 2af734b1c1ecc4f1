#include "core/delivery/lookups.h"

#include "core/mail/account/account.h"
#include "core/mail/account/awaited_names.h"
#include "core/mail/account/domains.h"
#include "core/mail/write/intents.h"

namespace restante::delivery {
namespace {

// A store that has never had an account may stand in for one that is lost, or is not mounted. A restore
// announces all its names before it makes the first account, so a lookup after that one is seen is final.
template <class Ask>
auto ask_finally(const Service& service, const Ask& ask) -> decltype(ask()) {
  const bool is_final = service.has_seen_account;
  auto answer = ask();
  if (!failed_with(answer, Errc::not_found) || is_final) return answer;
  const Result<void> walked =
      mail::Directory(service.mail)
          .for_each_entry([&](const auto&, const mail::NameRecord& entry) -> Result<void> {
            if (is_awaited(entry)) return {};
            service.has_seen_account = true;
            return fail(Errc::cancelled);
          });
  if (service.has_seen_account) return ask();
  return fail(Errc::unavailable, walked ? "the store has no accounts yet" : walked.error().message);
}

template <class T>
Result<T> noting_failure(const Service& service, std::string_view address, Result<T> answer) {
  service.mail.note_if_damaged(std::nullopt, answer);
  if (!answer && !failed_with(answer, Errc::not_found) && service.log != nullptr)
    service.log->warn("lookup_failed", {{"address", address}, {"error", answer.error().message}});
  return answer;
}

}  // namespace

Result<std::vector<mail::User>> find_recipients(const Service& service, std::string_view address) {
  return noting_failure(service, address, ask_finally(service, [&]() -> Result<std::vector<mail::User>> {
                          std::vector<std::string> outside;
                          std::vector<mail::User> users = TRY(service.users.expand(address, outside));
                          if (!outside.empty())
                            return fail(Errc::unavailable, "this alias leads to " + outside.front() +
                                                               ", so the MTA has to expand it");
                          return users;
                        }));
}

Result<mail::User> find_owner(const Service& service, std::string_view address) {
  return noting_failure(service, address,
                        ask_finally(service, [&] { return service.users.find_recipient(address); }));
}

Result<std::vector<std::string>> find_alias(const Service& service, std::string_view address) {
  return noting_failure(service, address, service.users.find_alias(address));
}

Result<bool> has_domain(const Service& service, std::string_view domain) {
  const Result<void> found =
      noting_failure(service, domain, ask_finally(service, [&]() -> Result<void> {
                       return TRY(service.users.has_domain(domain)) ? Result<void>() : fail(Errc::not_found);
                     }));
  TRY(tolerate(Errc::not_found, found));
  return found.has_value();
}

Result<std::vector<std::string>> find_senders(const Service& service, std::string_view address) {
  // A bare name takes mail for any domain that has no accounts, which is no reason to send as all of them.
  if (!TRY(has_domain(service, mail::domain_of(address)))) return {};
  std::vector<std::string> addresses =
      TRY(noting_failure(service, address, service.users.find_own_alias(address)));
  if (addresses.empty() && failed_with(find_owner(service, address), Errc::not_found))
    addresses = TRY(noting_failure(service, address, service.users.find_in_aliased_domains(address)));
  addresses.emplace_back(address);
  std::vector<std::string> names;
  for (const std::string& it : addresses) {
    const Result<mail::User> user = find_owner(service, it);
    TRY(tolerate(Errc::not_found, user));
    const bool is_own = user && (user->name.contains('@') || TRY(has_domain(service, mail::domain_of(it))) ||
                                 !it.contains('@'));
    if (is_own && std::ranges::count(names, user->name) == 0) names.push_back(user->name);
  }
  return names;
}

Result<void> check_room(const Service& service, std::string_view address, std::uint64_t bytes) {
  std::vector<std::string> outside;
  const std::vector<mail::User> users =
      TRY(noting_failure(service, address, service.users.expand(address, outside)));
  // Someone else gets it too.
  if (!outside.empty()) return {};
  if (bytes > service.max_message_bytes) return fail(Errc::too_large);
  for (const mail::User& user : users) {
    const mail::AccountHeader header = TRY(mail::Account(service.mail, user.account).read_header());
    const Result<void> fits = check_quota(header, {std::max<std::uint64_t>(bytes, 1), 1},
                                          {.grace_percent = service.quota_grace_percent});
    if (!failed_with(fits, Errc::over_quota)) return {};  // At worst the delivery is deferred.
  }
  return fail(Errc::over_quota);
}

}  // namespace restante::delivery
