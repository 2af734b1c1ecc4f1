#include "core/repair/names.h"

#include "core/mail/account/address_table.h"
#include "core/mail/account/renaming.h"

namespace restante::repair {

Result<bool> check_rename(mail::Context& context, const std::string& name, const mail::NameRecord& entry,
                          Duration grace, Report& report) {
  if (!entry.successor) return true;
  if (context.is_older(entry.since, grace))
    report.add({name, "unfinished_rename", "to " + entry.successor->name},
               [&] { return without_value(finish_renames(context, name, entry)); });
  return TRY(mail::Directory(context).read_entry(name)).is_active_for(entry.account);
}

// Damage in the midst of a rename can take the mark, and leave the account with both names.
Result<bool> check_second_name(mail::Account& account, const std::string& name,
                               const mail::AccountHeader& header, Report& report) {
  mail::Directory directory(account.context());
  const mail::NameRecord entry = TRY(directory.read_entry(name));
  const mail::NameRecord own = TRY(directory.read_entry(header.name));
  if (!entry.is_active_for(account.id()) || !own.is_active_for(account.id()) || entry.successor ||
      own.successor)
    return true;
  if (TRY(account.read_header()).name != header.name ||
      TRY(directory.read_entry(name)).revision != entry.revision)
    return true;
  mail::NameRecord freed{.account = entry.account, .last_uid_validity = header.uid_validity};
  freed.successor.emplace().name = header.name;
  report.add({name, "unfinished_rename", "the account is called " + header.name},
             [&] { return without_value(directory.replace_entry(name, entry, freed)); });
  return false;
}

Result<void> mend_address_table(mail::Context& context, Report& report) {
  mail::AddressTable table(context);
  const Result<void> checked = table.check();
  TRY(tolerate(Errc::corrupt, checked));
  if (!checked) report.add({"", "damaged_record", checked.error().message}, [&] { return table.mend(); });
  return checked && report.repairs() ? tolerate(Errc::no_space, table.provide_witness()) : Result<void>();
}

Result<void> check_lost_addresses(mail::Context& context, bool gives_up, Report& report) {
  mail::AddressTable table(context);
  const auto header = table.read_header();
  if (!header || !*header || !(*header)->has_losses) return tolerate(Errc::corrupt, header);
  report.add({"", "lost_aliases", "mail for unknown addresses is deferred until a restore"},
             gives_up ? Report::Remedy([&] { return table.give_up_losses(); }) : nullptr);
  return {};
}

}  // namespace restante::repair
