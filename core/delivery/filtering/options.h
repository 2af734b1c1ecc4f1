#pragma once

#include <memory>
#include <set>

#include "core/access/events.h"
#include "core/sieve/options.h"

namespace restante::sieve {
struct Script;
}

namespace restante::delivery {

using SiteScript = std::shared_ptr<const sieve::Script>;

// A script of the site that runs for what users do in IMAP.
struct ImapRule {
  // Each is a name with "*" and "?", or a special use such as "\Junk".
  std::string mailbox = "*";
  std::string from;                           // Of a copy. Empty for any event.
  std::set<access::MailEvent::Cause> causes;  // Empty for all.
  SiteScript before;                          // The user's script,
  SiteScript after;                           // and behind it.
};

struct FilterOptions {
  sieve::Options language;
  std::vector<SiteScript> before;
  std::vector<SiteScript> after;
  SiteScript fallback;                       // For users who have no active script.
  std::map<std::string, SiteScript> global;  // That scripts can include.
  std::vector<ImapRule> imap_rules;
  std::string url;  // Of ManageSieve. With one, users' scripts run for what they do in IMAP too.
  std::string version;

  bool files_by_detail = false;
  bool creates_mailboxes = false;
  bool allows_any_sender = false;
  std::uint32_t redirects_per_day = 1000;  // With notifications.
  std::uint32_t replies_per_day = 400;
};

}  // namespace restante::delivery
