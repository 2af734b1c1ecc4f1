#include "core/transfer/backup/addresses.h"

#include <ranges>

#include "core/mail/account/account_name.h"

namespace restante::transfer {
namespace {

constexpr const char* addresses_place = "domains and aliases";

// Of the newest snapshot of the whole store, up to `last`. None if there is no such snapshot.
Result<std::optional<Stored>> saved_addresses(Repository& repository, std::uint64_t last) {
  const std::vector<std::uint64_t> numbers = TRY(repository.numbers());
  for (const std::uint64_t number : numbers | std::views::reverse) {
    if (number > last) continue;
    const Result<Snapshot> snapshot = repository.read_snapshot(number);
    TRY(tolerate(Errc::corrupt, snapshot));
    if (snapshot && snapshot->selection.empty()) return snapshot->addresses;
  }
  return std::nullopt;
}

}  // namespace

Result<Stored> save_addresses(mail::Context& context, RepositoryWriter& repository, Report& report) {
  mail::AddressTable table(context);
  const Result<mail::Addresses> all = table.read_all();
  const auto header = table.read_header();
  TRY(tolerate(Errc::corrupt, all));
  TRY(tolerate(Errc::corrupt, header));
  if (all && header && *header && !(*header)->has_losses) return repository.add(codec::encode(*all));
  // A table is never removed.
  Stored earlier = TRY(saved_addresses(repository.reader(), UINT64_MAX)).value_or(Stored());
  if (!all || !header || *header || !earlier.empty())
    report.failure(addresses_place, "the store has lost some; they stay as the last snapshot has them");
  return earlier;
}

Result<void> restore_addresses(mail::Context& context, Repository& repository,
                               std::optional<std::uint64_t> snapshot, const Renames& renames,
                               Report& report) {
  const Stored stored = TRY(saved_addresses(repository, snapshot.value_or(UINT64_MAX))).value_or(Stored());
  if (stored.empty()) return {};
  Result<mail::Addresses> saved = repository.read<mail::Addresses>(stored);
  TRY(tolerate(Errc::corrupt, saved));
  if (!report.accept(addresses_place, saved)) return {};
  Renames by_ascii;
  for (const auto& [then, now] : renames) by_ascii[mail::in_ascii(then)] = now;
  for (mail::Alias& alias : saved->aliases) alias = alias.after(by_ascii);
  std::ranges::sort(saved->aliases, {}, &mail::Alias::address);
  mail::AddressTable table(context);
  TRY(table.restore(*saved));
  if (TRY(table.read_all()) != *saved)
    report.notice(addresses_place, "what has been changed or removed here stays so");
  return {};
}

}  // namespace restante::transfer
