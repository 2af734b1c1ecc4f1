#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/text.h"
#include "tools/restante/cli/address_commands.h"
#include "tools/restante/cli/admin_commands.h"
#include "tools/restante/cli/chunk_commands.h"
#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/cli/job_commands.h"
#include "tools/restante/cli/learning_commands.h"
#include "tools/restante/cli/sieve_commands.h"
#include "tools/restante/cli/submission_commands.h"
#include "tools/restante/cli/system_commands.h"
#include "tools/restante/cli/transfer_commands.h"
#include "tools/restante/cli/user_commands.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {
namespace {

struct Flags {
  std::string data;
  std::string ceph;
  std::string config;
  std::string imap;
  std::string imaps;
  std::string pop3;
  std::string pop3s;
  std::string sieve;
  std::string lmtp;
  std::string admin;
  std::string admin_socket;
  std::string mta_auth;
  std::string mta_policy;
  std::string mta_lookup;
  std::string server;
  std::string token_file;
  std::string server_ca_file;
  real::Certificate certificate;
  std::size_t threads = 0;
};

std::string machine_name() {
  std::array<char, 256> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

Result<void> override_endpoint(std::optional<Endpoint>& endpoint, const std::string& flag) {
  if (!flag.empty()) endpoint = TRY(Endpoint::parse(flag));
  return {};
}

Result<void> apply_flags(const Flags& flags, Settings& settings) {
  std::string_view remote = flags.server;
  settings.remote_has_tls = take_prefix(remote, "https://");
  if (settings.remote_has_tls && remote.ends_with('/')) remote.remove_suffix(1);
  TRY(override_endpoint(settings.remote, std::string(remote)));
  if (!settings.remote_has_tls && !flags.server_ca_file.empty())
    return fail(Errc::invalid, "--server-ca-file needs --server https://HOST:PORT");
  settings.remote_ca_file = flags.server_ca_file;
  settings.remote_token_file = flags.token_file;
  if (!settings.remote && !settings.uses_ceph() && settings.embedded.directory.empty()) {
    return fail(
        Errc::invalid,
        "choose a store: --data DIR, --ceph CONF, or --config FILE with embedded.directory or ceph.conf");
  }
  if (!flags.certificate.chain_file.empty()) settings.certificates = {flags.certificate};
  if (flags.threads > 0) settings.threads = flags.threads;

  server::Endpoints& listen = settings.server.listen;
  TRY(override_endpoint(listen.imap, flags.imap));
  TRY(override_endpoint(listen.imaps, flags.imaps));
  TRY(override_endpoint(listen.pop3, flags.pop3));
  TRY(override_endpoint(listen.pop3s, flags.pop3s));
  TRY(override_endpoint(listen.sieve, flags.sieve));
  TRY(override_endpoint(listen.lmtp, flags.lmtp));
  TRY(override_endpoint(listen.admin, flags.admin));
  TRY(override_endpoint(listen.mta_auth, flags.mta_auth));
  TRY(override_endpoint(listen.mta_policy, flags.mta_policy));
  TRY(override_endpoint(listen.mta_lookup, flags.mta_lookup));
  if (!flags.admin_socket.empty()) settings.server.admin.socket = {.path = flags.admin_socket};
  if (!listen.imap && !listen.imaps && !listen.lmtp) {
    listen.imap = {"127.0.0.1", 1143};
    listen.lmtp = {"127.0.0.1", 2424};
  }
  return {};
}

void add_scrub_options(CLI::App& command, server::Maintenance& options) {
  auto* sweeps =
      command.add_flag("--sweep", options.sweeps, "Also list both pools, for objects that nothing names");
  command.add_option("--user", options.user, "Only this account")->excludes(sweeps);
  command.add_flag("--skip-idle", options.scrub.skip_idle,
                   "Pass over accounts that were sound and have not changed");
  const auto set_grace = [&options](std::uint32_t seconds) {
    options.scrub.grace = std::chrono::seconds(seconds);
  };
  command
      .add_option_function<std::uint32_t>("--grace", set_grace, "Younger work is taken to be under way; 3600")
      ->type_name("SECONDS")
      ->transform(decimal());
}

// The commands "search" and "index", and "unpack", which also looks at a store's files from outside.
class SearchCommands : Pinned {
 public:
  explicit SearchCommands(CLI::App& app)
      : searching_(
            app.add_subcommand("search", "Find words in all of an account's mailboxes, the best hit first")) {
    CLI::App* index = app.add_subcommand("index", "Manage an account's search index, or look at index files")
                          ->require_subcommand(1);
    updating_ = index->add_subcommand("update", "Check the index, and return once it holds all mail");
    rebuilding_ =
        index->add_subcommand("rebuild", "Index all mail again with the configured settings, online");
    exporting_ = index->add_subcommand("export", "Write the newest commit and its files into a directory");
    inspecting_ = index->add_subcommand("inspect", "Check and describe one index file");
    verifying_ = index->add_subcommand("verify", "Check every byte of the newest commit in a directory");
    unpacking_ =
        app.add_subcommand("unpack", "Get the mail out of the packs of a store that no longer opens");
    unpacking_->add_option("from", path_, "A chunk file, or a directory with such files")->required();
    unpacking_->add_option("to", unpacked_, "Gets a folder of .eml files for each mailbox")->required();
    for (CLI::App* command : {searching_, updating_, rebuilding_, exporting_})
      command->add_option("name", name_, "An account, or #public")->required();
    searching_->add_option("query", words_, "Words, all of which a message must have in some form")
        ->required();
    searching_->add_option("--limit", limit_, "Print only the best")
        ->transform(decimal())
        ->check(CLI::Range(1U, UINT32_MAX));
    exporting_->add_option("directory", path_, "New or empty")->required();
    inspecting_->add_option("file", path_)->required();
    verifying_->add_option("directory", path_)->required();
    for (CLI::App* command : {searching_, inspecting_, verifying_})
      command->add_flag("--json", as_json_, "Print JSON");
  }

  std::optional<int> run_without_store() const {
    if (inspecting_->parsed()) return inspect_index_file(path_, as_json_);
    if (verifying_->parsed()) return verify_index(path_, as_json_);
    if (unpacking_->parsed()) return unpack(path_, unpacked_);
    return std::nullopt;
  }

  std::optional<int> run(const Settings& settings) const {
    if (searching_->parsed())
      return search_mail(settings, name_, fmt::to_string(fmt::join(words_, " ")), limit_, as_json_);
    if (updating_->parsed()) return index_account(settings, name_, search::Task::mend);
    if (rebuilding_->parsed()) return index_account(settings, name_, search::Task::rebuild);
    if (exporting_->parsed()) return export_index(settings, name_, path_);
    return std::nullopt;
  }

 private:
  CLI::App* searching_;
  CLI::App* updating_;
  CLI::App* rebuilding_;
  CLI::App* exporting_;
  CLI::App* inspecting_;
  CLI::App* verifying_;
  CLI::App* unpacking_;
  std::string unpacked_;
  std::string name_;
  std::string path_;
  std::vector<std::string> words_;
  std::size_t limit_ = SIZE_MAX;
  bool as_json_ = false;
};

// The commands "scrub", "compact" and "deliver".
class AccountCommands : Pinned {
 public:
  explicit AccountCommands(CLI::App& app)
      : scrubbing_(app.add_subcommand("scrub", "Check the store; exits 0 only if nothing is left wrong")),
        compacting_(
            app.add_subcommand("compact", "Pack all mail now, and give back the space of what is gone")) {
    auto* repairs =
        scrubbing_->add_flag("--repair", repairs_, "Repair what can be repaired; else nothing is changed");
    scrubbing_
        ->add_flag("--expunge-damaged", maintenance_.scrub.expunges_damaged,
                   "Give up the messages whose bytes are lost, and lost aliases")
        ->needs(repairs);
    scrubbing_
        ->add_flag("--skip-damaged-log", skips_damaged_log_,
                   "Open an embedded store without the writes that its log has lost")
        ->needs(repairs);
    add_scrub_options(*scrubbing_, maintenance_);
    scrubbing_->add_flag("--json", as_json_, "Print JSON");

    compacting_->add_option("name", only_, "Only this account, or #public");

    CLI::App* delivering = app.add_subcommand("deliver", "Put the message on standard input into mailboxes");
    delivering->add_option("--mailbox", mailboxes_, "Instead of what Sieve scripts say; repeatable")
        ->allow_extra_args(false);
    delivering
        ->add_option("--from", sender_, "The envelope's sender, for Sieve scripts; else the Return-Path")
        ->type_name("ADDRESS");
    delivering->add_option("name", name_, "An account, or an address that LMTP would accept")->required();
  }

  int run(Settings settings) const {
    settings.embedded.skips_damaged_log = skips_damaged_log_;
    if (compacting_->parsed()) return compact(settings, only_);
    if (scrubbing_->parsed()) return scrub(settings, maintenance_, repairs_, as_json_);
    return deliver(settings, name_, mailboxes_, sender_);
  }

 private:
  CLI::App* scrubbing_;
  CLI::App* compacting_;
  std::optional<std::string> only_;
  bool skips_damaged_log_ = false;
  std::string name_;
  std::vector<std::string> mailboxes_;
  std::optional<std::string> sender_;
  server::Maintenance maintenance_;
  bool repairs_ = false;
  bool as_json_ = false;
};

// The configuration file, and the store that flags name in place of its own.
Result<void> read_settings(const Flags& flags, Settings& settings) {
  settings.server.hostname = machine_name();
  settings.server.admin.version = RESTANTE_VERSION;
  settings.server.filtering =
      std::make_shared<delivery::FilterOptions>(delivery::FilterOptions{.version = RESTANTE_VERSION});
  if (!flags.config.empty()) TRY(read_config_file(flags.config, settings));
  if (!flags.data.empty() || !flags.ceph.empty()) {
    settings.embedded.directory = flags.data;
    settings.ceph.conf = flags.ceph;
  }
  return {};
}

Result<Settings> settings_for_server(const Flags& flags) {
  Settings settings;
  TRY(read_settings(flags, settings));
  TRY(apply_flags(flags, settings));
  return settings;
}

Result<void> check_remote_use(const CLI::App& app, const Settings& settings) {
  for (const char* command : {"serve", "config", "scrub", "compact", "deliver", "search", "index", "system",
                              "import", "export", "backup", "restore", "migrate"}) {
    if (settings.remote && app.got_subcommand(command))
      return fail(Errc::invalid, fmt::format("{} needs a store, not --server", command));
  }
  return {};
}

// For a word that stands where a command has to, and is none.
Result<void> check_command_name(CLI::App& app) {
  CLI::App* last = &app;
  while (!last->get_subcommands().empty()) last = last->get_subcommands().front();
  const std::vector<std::string> words = app.remaining(true);
  if (last->get_require_subcommand_min() == 0 || words.empty()) return {};
  if (words.front().starts_with('-'))
    return fail(Errc::invalid, fmt::format("there is no option {:?}", words.front()));
  std::vector<std::string> names;
  for (const CLI::App* command : last->get_subcommands({})) names.push_back(command->get_name());
  std::ranges::sort(names);
  return fail(Errc::invalid, fmt::format("{:?} is not a subcommand of {}, which has {}", words.front(),
                                         last->get_name(), fmt::join(names, ", ")));
}

int explain(CLI::App& app, const CLI::ParseError& error) {
  const Result<void> named = error.get_exit_code() == 0 ? Result<void>() : check_command_name(app);
  if (!named) return complain(named.error(), EX_USAGE);
  return app.exit(error) == 0 ? EX_OK : EX_USAGE;
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App app("A mail store: LMTP in, IMAP out, on one machine or on Ceph.", "restante");
  app.set_version_flag("--version", "restante " RESTANTE_VERSION);
  app.require_subcommand(1)->fallthrough();
  Flags flags;
  auto* data =
      app.add_option("--data", flags.data, "Use the embedded store in this directory")->type_name("DIR");
  auto* ceph = app.add_option("--ceph", flags.ceph, "Use the cluster of this ceph.conf")
                   ->type_name("CONF")
                   ->excludes(data);
  auto* config = app.add_option("--config", flags.config, "Read settings from this TOML file; flags win")
                     ->type_name("FILE");
  auto* remote = app.add_option("--server", flags.server, "Instead of a store, use this server's admin API")
                     ->type_name("ADDR")
                     ->excludes(data, ceph, config);
  app.add_option("--token-file", flags.token_file,
                 "Holds the token for --server, unless that is an admin socket")
      ->type_name("FILE")
      ->needs(remote);
  app.add_option("--server-ca-file", flags.server_ca_file,
                 "For --server https://HOST:PORT, in place of the system's")
      ->type_name("FILE")
      ->needs(remote);

  CLI::App* serving = app.add_subcommand("serve", "Take deliveries and serve mail until SIGTERM or Ctrl-C");
  serving->add_option("--imap", flags.imap, "Listen for IMAP")->type_name("ADDR");
  serving->add_option("--imaps", flags.imaps, "Listen for IMAP over TLS")->type_name("ADDR");
  serving->add_option("--pop3", flags.pop3, "Listen for POP3")->type_name("ADDR");
  serving->add_option("--pop3s", flags.pop3s, "Listen for POP3 over TLS")->type_name("ADDR");
  serving->add_option("--sieve", flags.sieve, "Listen for ManageSieve")->type_name("ADDR");
  auto* chain = serving
                    ->add_option("--tls-certificate", flags.certificate.chain_file,
                                 "With its chain, in PEM; read again on SIGHUP")
                    ->type_name("FILE");
  serving->add_option("--tls-key", flags.certificate.key_file, "Unless that file holds it too")
      ->type_name("FILE")
      ->needs(chain);
  serving->add_option("--lmtp", flags.lmtp, "Listen for LMTP")->type_name("ADDR");
  serving
      ->add_option("--mta-auth", flags.mta_auth, "Check passwords for an MTA, as Dovecot's auth socket does")
      ->type_name("ADDR");
  serving->add_option("--mta-policy", flags.mta_policy, "Tell Postfix which mailboxes are full")
      ->type_name("ADDR");
  serving->add_option("--mta-lookup", flags.mta_lookup, "Answer an MTA's socketmap lookups")
      ->type_name("ADDR");
  serving->add_option("--admin", flags.admin, "Serve health, metrics and the admin API over HTTP")
      ->type_name("ADDR");
  serving->add_option("--admin-socket", flags.admin_socket, "Where the admin API always is")
      ->type_name("PATH");
  serving->add_option("--threads", flags.threads, "Event loops; one for each core by default")
      ->transform(decimal())
      ->check(CLI::Range(1UZ, max_threads));
  serving->footer(
      "ADDR is HOST:PORT, a PORT on 127.0.0.1, or the path of a Unix socket. Port 0 picks a free one.\n"
      "If neither IMAP nor LMTP is given one, they listen on the ports 1143 and 2424.");

  CLI::App* checking = app.add_subcommand("config", "Look at a configuration file")
                           ->require_subcommand(1)
                           ->add_subcommand("check", "Check it and the files that it names; opens no store");
  checking->add_option("file", flags.config, "Or give --config");

  UserCommands user_commands(app);
  AddressCommands address_commands(app);
  AccountCommands account_commands(app);
  SearchCommands search_commands(app);
  ChunkCommands chunk_commands(app);
  JobCommands job_commands(app);
  SubmissionCommands submission_commands(app);
  LearningCommands learning_commands(app);
  SieveCommands sieve_commands(app);
  AdminCommands admin_commands(app);
  SystemCommands system_commands(app);
  TransferCommands transfer_commands(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return explain(app, error);
  }

  if (const std::optional<int> status = search_commands.run_without_store()) return *status;
  if (const std::optional<int> status = admin_commands.run_without_store()) return *status;
  if (const std::optional<int> status = transfer_commands.run_without_store()) return *status;

  Settings settings;
  if (const auto read = read_settings(flags, settings); !read) return complain(read.error(), EX_CONFIG);
  if (sieve_commands.needs_no_store()) return sieve_commands.run(settings);
  if (chunk_commands.is_chosen()) return chunk_commands.run(settings);
  if (const auto applied = apply_flags(flags, settings); !applied)
    return complain(applied.error(), checking->parsed() && !flags.config.empty() ? EX_CONFIG : EX_USAGE);
  if (const auto fits = check_remote_use(app, settings); !fits) return complain(fits.error(), EX_USAGE);
  if (const auto applied = system_commands.apply_pool_flag(settings); !applied)
    return complain(applied.error(), EX_USAGE);

  if (system_commands.is_chosen()) return system_commands.run(settings);
  if (transfer_commands.is_chosen()) return transfer_commands.run(settings);
  if (serving->parsed()) return serve(settings, [&flags] { return settings_for_server(flags); });
  if (checking->parsed()) return check_config(settings);
  if (const std::optional<int> status = admin_commands.run(settings)) return *status;
  if (job_commands.is_chosen()) return job_commands.run(settings);
  if (submission_commands.is_chosen()) return submission_commands.run(settings);
  if (const std::optional<int> status = search_commands.run(settings)) return *status;
  if (learning_commands.is_chosen()) return learning_commands.run(settings);
  if (sieve_commands.is_chosen()) return sieve_commands.run(settings);
  if (user_commands.is_chosen()) return user_commands.run(settings);
  if (address_commands.is_chosen()) return address_commands.run(settings);
  return account_commands.run(settings);
}

}  // namespace restante::program
