#pragma once

#include <set>

#include "tools/restante/config/settings.h"

// Each returns the program's exit status.
namespace restante::program {

struct TransferArguments {
  std::string name;
  std::string path;  // Of the source, the export or the repository.
  bool as_json = false;
  bool verifies = false;

  bool expunges = false;
  bool brings_back = false;
  std::string master_user;
  std::string ca_file;
  bool allows_plaintext = false;
  std::string format;
  bool exports_all = false;
  std::set<std::string> mailboxes;
  std::optional<std::string> since;
  std::optional<std::string> before;

  std::set<std::string> users;
  std::optional<std::uint64_t> snapshot;
  std::optional<std::string> mailbox;
  std::set<std::uint32_t> uids;
  bool is_full = false;
  std::uint64_t keep_free = 0;
  bool wants_newest = false;
  bool renews_uid_validity = false;
  bool sends_held_mail = false;
  bool lists = false;
  bool prunes = false;
  std::optional<std::uint64_t> keep;
  std::set<std::uint64_t> forget;
};

int import_account(const Settings& settings, const TransferArguments& arguments);
int export_account(const Settings& settings, const TransferArguments& arguments);
int export_site(const Settings& settings, const TransferArguments& arguments);
int back_up(const Settings& settings, const TransferArguments& arguments);
int restore(const Settings& settings, const TransferArguments& arguments);
// These need no store.
int list_backups(const TransferArguments& arguments);
int verify_backups(const TransferArguments& arguments);
int verify_newest_backup(TransferArguments arguments);
int prune_backups(const TransferArguments& arguments);

}  // namespace restante::program
