#include <fmt/format.h>
#include <sysexits.h>

#include <iostream>

#include "core/mail/account/directory.h"
#include "core/mail/pack/packer.h"
#include "core/search/indexer.h"
#include "io/counted.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/store/accounts.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

class Compaction : Pinned {
 public:
  explicit Compaction(const Settings& settings) : settings_(settings) {}

  Result<void> run(mail::Context& context, const std::optional<std::string>& only) {
    if (only) {
      TRY(compact_named(context, *only));
      return context.store().sync();
    }
    TRY(mail::Directory(context).for_each_entry([&](const std::string& name, const mail::NameRecord& entry) {
      if (entry.state == mail::NameRecord::State::active) compact_one({context, entry.account}, name);
      return sleep_for(0s);
    }));
    TRY(compact_named(context, "#public"));
    show_progress("the database");
    TRY(context.store().compact());
    return context.store().sync();
  }

  int finish(const Result<void>& done) const {
    show_progress("");
    if (done || accounts_ > 0) {
      std::cout << fmt::format("{}: {} packed, {} rewritten\n", counted(accounts_, "account"),
                               counted(packed_.messages, "message"), counted(packed_.packs, "pack"));
    }
    return done ? status_ : exit_status(done);
  }

 private:
  Result<void> compact_named(mail::Context& context, const std::string& name) {
    const std::optional<mail::Account> account = TRY(look_for_account(context, settings_, name));
    if (account) compact_one(*account, name);
    return {};
  }

  // One account's trouble does not stop the others.
  void compact_one(mail::Account account, const std::string& name) {
    ++accounts_;
    const auto progress = [&] {
      show_progress(fmt::format("account {}: {}; {} messages packed, {} packs rewritten", accounts_, name,
                                packed_.messages, packed_.packs));
    };
    progress();
    Result<void> done = compact_account(account, packed_, progress);
    if (done) done = compact_index(account);
    if (const std::uint64_t unreadable = std::exchange(packed_.unreadable, 0); done && unreadable > 0)
      done = fail(Errc::corrupt, counted(unreadable, "message") + " could not be read; run `scrub`");
    if (done || failed_with(done, Errc::no_account)) return;
    show_progress("");
    status_ = exit_status(fail(name, done.error()));
  }

  // It makes none where there is none.
  Result<void> compact_index(mail::Account& account) const {
    search::Options options = settings_.server.search;
    options.tuning.block_bytes *= 4;  // What a server has no time for.
    options.tuning.level = 9;
    search::Service service(account.context(), options);
    if (!service.options().indexes || TRY(service.storage_of(account.id()).objects()).size() == 1) return {};
    return complete_index(service, account, search::Task::compact);
  }

  const Settings& settings_;
  mail::Packed packed_;
  std::uint64_t accounts_ = 0;
  int status_ = EX_OK;
};

}  // namespace

int compact(const Settings& settings, const std::optional<std::string>& name) {
  Compaction compaction(settings);
  return compaction.finish(with_mail(settings, embedded::Role::command,
                                     [&](mail::Context& context) { return compaction.run(context, name); }));
}

}  // namespace restante::program
