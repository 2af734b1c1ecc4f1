// The commands that search an account, and keep its index.

#include <fmt/format.h>
#include <sysexits.h>

#include "core/index/directory_storage.h"
#include "core/search/account_search.h"
#include "core/search/indexer.h"
#include "core/wire/imap_text.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/commands/terminal.h"
#include "tools/restante/store/accounts.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

// Where there is no account yet, it succeeds without calling `body`.
Result<void> with_account(const Settings& settings, const std::string& name,
                          const std::function<Result<void>(search::Service&, mail::Account&)>& body) {
  return with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
    search::Service service(context, settings.server.search);
    std::optional<mail::Account> account = TRY(look_for_account(context, settings, name));
    return account ? body(service, *account) : Result<void>();
  });
}

void print_hits(const std::vector<search::Found>& hits, bool as_json) {
  nlohmann::json all = nlohmann::json::array();
  for (const search::Found& it : hits) {
    const std::string received = wire::imap_date_time(it.received);
    if (as_json) {
      all.push_back({{"mailbox", it.mailbox},
                     {"uid", it.uid},
                     {"score", it.score},
                     {"received", received},
                     {"from", it.from},
                     {"subject", it.subject}});
    } else {
      std::cout << fmt::format("{}\t{}\t{:.2f}\t{}\t{}\t{}\n", as_column(it.mailbox), it.uid, it.score,
                               received, as_column(it.from), as_column(it.subject));
    }
  }
  if (as_json) print_json(all);
}

}  // namespace

int search_mail(const Settings& settings, const std::string& name, const std::string& query,
                std::size_t limit, bool as_json) {
  if (!wire::is_utf8(query)) return complain({.message = "the query is not UTF-8"}, EX_DATAERR);
  std::vector<search::Found> hits;
  const Result<void> done =
      with_account(settings, name, [&](search::Service& service, mail::Account& account) -> Result<void> {
        hits = TRY(search_account(service, account, query, limit));
        return {};
      });
  if (done) print_hits(hits, as_json);
  return failed_with(done, Errc::invalid) ? complain(done.error(), EX_USAGE) : exit_status(done);
}

int index_account(const Settings& settings, const std::string& name, search::Task task) {
  std::uint64_t messages = 0;
  const Result<void> done =
      with_account(settings, name, [&](search::Service& service, mail::Account& account) {
        return complete_index(service, account, task, [&] {
          if (++messages % 100 == 0) show_progress(fmt::format("{} messages read", messages));
        });
      });
  show_progress("");
  return exit_status(done);
}

int export_index(const Settings& settings, const std::string& name, const std::string& directory) {
  return exit_status(
      with_mail(settings, embedded::Role::command, [&](mail::Context& context) -> Result<void> {
        search::Service service(context, settings.server.search);
        const mail::Account account = TRY(find_account(context, settings, name));
        Disk& disk = service.context().ports().disk;
        TRY(disk.apply(DiskBatch().make_directory(directory).sync_file_system(directory)));
        index::DirectoryStorage storage(disk, directory);
        return search::export_index(service, account.id(), storage);
      }));
}

}  // namespace restante::program
