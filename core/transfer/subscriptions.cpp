#include "core/transfer/subscriptions.h"

#include <fmt/core.h>

#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox_name.h"
#include "core/transfer/digest.h"
#include "core/transfer/folders.h"
#include "core/transfer/import_journal.h"

namespace restante::transfer {
namespace {

// The index has the key STEM/HASH for each name that the source had at the last import. It follows the
// change that it stands for, so a run that is cut short leaves that to be made again.
class Subscriptions : Pinned {
 public:
  Subscriptions(mail::Account& account, const Contents& contents, const ImportOptions& options,
                Report& report)
      : account_(account),
        options_(options),
        report_(report),
        index_(account, transfer_index),
        stem_(fmt::format("{}subscribed{}", bookmark_sign, key_of(contents.place).hex())) {}

  Result<void> run(const std::vector<std::string>& names, bool is_sure) {
    const std::vector<std::string> subscribed = TRY(list_subscriptions(account_));
    KeyValues departed = TRY(index_.read(stem_));
    std::set<std::string> there;
    for (const std::string& name : names) there.insert(usable_name(name));
    for (const std::string& name : there)
      TRY(bring(name, std::ranges::binary_search(subscribed, name), departed.erase(key_for(name)) > 0));
    for (const std::string& name : subscribed) {
      if (departed.erase(key_for(name)) > 0) TRY(take_away(name, is_sure));
    }
    Kv::Changes spent;
    for (const auto& [key, value] : departed) spent[key] = std::nullopt;
    return is_sure && !spent.empty() ? index_.write(spent) : Result<void>();
  }

 private:
  std::string key_for(const std::string& name) const { return stem_ + '/' + key_of(name).hex(); }
  static std::string place_of(const std::string& name) { return "the subscription " + name; }

  Result<void> bring(const std::string& name, bool is_here, bool is_noted) {
    if (!is_here && is_noted && !options_.brings_back) {
      report_.notice(place_of(name), "it has been ended here since its import; --bring-back renews it");
    } else if (!is_here) {
      if (const Result<void> valid = mail::check_mailbox_name(name); !valid) {
        report_.shortfall(place_of(name), valid.error().message);
        return {};
      }
      TRY(set_subscribed(account_, name, true));
    }
    return is_noted ? Result<void>() : index_.write({{key_for(name), ""}});
  }

  Result<void> take_away(const std::string& name, bool is_sure) {
    if (is_sure && options_.expunges) {
      TRY(set_subscribed(account_, name, false));
      return index_.write({{key_for(name), std::nullopt}});
    }
    if (is_sure) {
      report_.notice(place_of(name),
                     "it is no longer in the source; " + options_.expunge_flag + " ends it here");
    } else if (options_.expunges) {
      report_.failure(place_of(name),
                      "it seems to have left the source, and stays here, since that could not be read whole");
    }
    return {};
  }

  mail::Account& account_;
  const ImportOptions& options_;
  Report& report_;
  mail::FrontEndIndex index_;
  std::string stem_;
};

}  // namespace

Result<void> import_subscriptions(mail::Account& account, const Contents& contents,
                                  const ImportOptions& options, bool is_sure, Report& report) {
  return Subscriptions(account, contents, options, report).run(contents.subscriptions, is_sure);
}

}  // namespace restante::transfer
