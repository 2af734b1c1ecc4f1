#include "tools/restante/cli/transfer_commands.h"

#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/cli/size_option.h"

namespace restante::program {

void add_login_options(CLI::App& command, std::string& master_user, std::string& ca_file,
                       bool& allows_plaintext) {
  command.add_option("--master-user", master_user, "Log in to the server as this user")->type_name("NAME");
  command.add_option("--ca-file", ca_file, "Trust these certificates instead of the system's")
      ->type_name("FILE");
  command.add_flag("--allow-plaintext", allows_plaintext, "Send the password without TLS if need be");
  command.footer("For a server, the password comes on standard input.");
}

TransferCommands::TransferCommands(CLI::App& app)
    : importing_(
          app.add_subcommand("import", "Copy mail in, with its UIDs; a second run brings the changes")),
      exporting_(app.add_subcommand("export", "Write an account's mail as a Maildir or as mbox files")),
      backing_up_(
          app.add_subcommand("backup", "Add a snapshot to a repository; or list, verify or prune it")),
      restoring_(app.add_subcommand("restore", "Bring back from a snapshot what the store lacks")),
      migrate_(app) {
  importing_->add_option("name", arguments_.name, "An account, or #public")->required();
  exporting_->add_option("name", arguments_.name, "An account, or #public; left out with --all");
  describe_import();
  describe_export();
  for (CLI::App* command : {backing_up_, restoring_}) {
    command->add_option("repository", arguments_.path, "A directory")->required();
    command->add_option("--user", arguments_.users, "Only this account, or #public; repeatable")
        ->type_name("NAME")
        ->allow_extra_args(false);
    command->add_option("--snapshot", arguments_.snapshot, "Instead of the newest")
        ->transform(decimal())
        ->type_name("NUMBER");
    command->add_option("--mailbox", arguments_.mailbox, "Only this mailbox")
        ->type_name("NAME")
        ->needs("--user");
  }
  describe_backup();
  describe_restore();
  for (CLI::App* command : {importing_, exporting_, backing_up_, restoring_})
    command->add_flag("--json", arguments_.as_json, "Print JSON");
}

void TransferCommands::describe_import() {
  importing_
      ->add_option("source", arguments_.path,
                   "A Maildir, an mbox, a tree of those or of .eml files, or imap(s)://USER@HOST")
      ->required();
  auto* verifies = importing_->add_flag("--verify", arguments_.verifies, "Only compare both sides");
  importing_
      ->add_flag("--expunge", arguments_.expunges,
                 "Remove the imported mail, folders and subscriptions that the source no longer has")
      ->excludes(verifies);
  importing_->add_flag("--bring-back", arguments_.brings_back, "Copy again what has been removed here since")
      ->excludes(verifies);
  add_login_options(*importing_, arguments_.master_user, arguments_.ca_file, arguments_.allows_plaintext);
}

void TransferCommands::describe_export() {
  exporting_->add_option("directory", arguments_.path, "New or empty");
  exporting_->add_option("--format", arguments_.format, "maildir by default")
      ->check(CLI::IsMember({"maildir", "mbox"}));
  exporting_
      ->add_option("--mailbox", arguments_.mailboxes, "Only this mailbox and those under it; repeatable")
      ->type_name("NAME")
      ->allow_extra_args(false);
  // Bound to an optional, the empty text of a script's unset variable would mean no limit.
  exporting_
      ->add_option_function<std::string>(
          "--since", [this](const std::string& it) { arguments_.since = it; },
          "Only mail that arrived then or later")
      ->type_name("DATE");
  exporting_
      ->add_option_function<std::string>(
          "--before", [this](const std::string& it) { arguments_.before = it; },
          "Only mail that arrived earlier")
      ->type_name("DATE");
  exporting_
      ->add_flag("--all", arguments_.exports_all, "The whole site, with the files by which Dovecot serves it")
      ->excludes("--format", "--mailbox", "--since", "--before");
  exporting_->footer(
      "DATE is a day such as 2024-02-04, which means its start in UTC, or a time such as "
      "2024-02-04T09:00:00+01:00.");
  exporting_->callback([this] {
    if (arguments_.exports_all && arguments_.path.empty()) std::swap(arguments_.name, arguments_.path);
    if (arguments_.path.empty() || arguments_.name.empty() != arguments_.exports_all)
      throw CLI::ValidationError("export takes a name and a directory, or --all and a directory");
  });
}

void TransferCommands::describe_backup() {
  auto* lists =
      backing_up_->add_flag("--list", arguments_.lists,
                            "Print the snapshots; or with --snapshot, --user or --mailbox, what that holds");
  auto* verifies =
      backing_up_->add_flag("--verify", arguments_.verifies, "Read every byte of all snapshots, or of one")
          ->excludes(lists, "--user");
  auto* prunes =
      backing_up_->add_flag("--prune", arguments_.prunes, "Remove the chunks that no snapshot needs")
          ->excludes(lists, verifies, "--user", "--snapshot");
  backing_up_->add_option("--keep", arguments_.keep, "First remove all snapshots but the newest so many")
      ->transform(decimal())
      ->check(CLI::Range(1U, UINT32_MAX))
      ->needs(prunes);
  backing_up_->add_option("--forget", arguments_.forget, "First remove this snapshot; repeatable")
      ->transform(decimal())
      ->type_name("NUMBER")
      ->allow_extra_args(false)
      ->needs(prunes);
  backing_up_->add_flag("--full", arguments_.is_full, "Read all mail again, which mends damaged chunks")
      ->excludes(lists, verifies, prunes);
  add_size_option(*backing_up_, "--keep-free", arguments_.keep_free,
                  "Give up, and free what was written, rather than leave less of the disk");
  backing_up_->get_option("--keep-free")
      ->check(CLI::Range(1ULL, 1ULL << 60).description(""))
      ->excludes(lists, verifies, prunes);
  backing_up_->add_flag("--newest", arguments_.wants_newest, "Only the newest snapshot of the whole store")
      ->needs(verifies)
      ->excludes("--snapshot");
  backing_up_->get_option("--mailbox")->needs(lists);
  backing_up_->footer("--list, --verify and --prune need no store.");
}

void TransferCommands::describe_restore() {
  restoring_->add_option("--uid", arguments_.uids, "Only this message of the mailbox; repeatable")
      ->transform(decimal())
      ->check(CLI::Range(1U, UINT32_MAX))
      ->allow_extra_args(false)
      ->needs("--mailbox");
  restoring_->add_flag("--new-uidvalidity", arguments_.renews_uid_validity,
                       "Make clients download all mail again");
  restoring_
      ->add_flag("--send-held-mail", arguments_.sends_held_mail,
                 "Hold submissions again; for a snapshot of a store that has not run since")
      ->excludes("--mailbox");
}

bool TransferCommands::is_chosen() const {
  return importing_->parsed() || exporting_->parsed() || backing_up_->parsed() || restoring_->parsed() ||
         migrate_.is_chosen();
}

std::optional<int> TransferCommands::run_without_store() const {
  if (!backing_up_->parsed()) return std::nullopt;
  if (arguments_.lists) return list_backups(arguments_);
  if (arguments_.wants_newest) return verify_newest_backup(arguments_);
  if (arguments_.verifies) return verify_backups(arguments_);
  if (arguments_.prunes) return prune_backups(arguments_);
  return std::nullopt;
}

int TransferCommands::run(const Settings& settings) const {
  if (migrate_.is_chosen()) return migrate_.run(settings);
  if (importing_->parsed()) return import_account(settings, arguments_);
  if (exporting_->parsed())
    return (arguments_.exports_all ? export_site : export_account)(settings, arguments_);
  if (restoring_->parsed()) return restore(settings, arguments_);
  // The repository may share its disk with the store, which takes no mail once only its reserve is left.
  TransferArguments arguments = arguments_;
  if (arguments.keep_free > 0 && !settings.uses_ceph())
    arguments.keep_free += settings.embedded.reserve_bytes;
  return back_up(settings, arguments);
}

}  // namespace restante::program
