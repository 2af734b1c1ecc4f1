// "backup --list": snapshots, the accounts of one, the mailboxes of one of those, or its messages.

#include <fmt/format.h>
#include <sysexits.h>

#include "core/mail/mailbox/mailbox_name.h"
#include "core/mime/header.h"
#include "core/mime/words.h"
#include "core/transfer/backup/restore.h"
#include "core/wire/rfc3339.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/commands/terminal.h"
#include "tools/restante/commands/transfer.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

using Rows = nlohmann::ordered_json;

Result<Rows> list_snapshots(transfer::Repository& repository, bool& is_damaged) {
  Rows rows = Rows::array();
  for (const std::uint64_t number : TRY(repository.numbers())) {
    const Result<transfer::Snapshot> snapshot = repository.read_snapshot(number);
    if (!snapshot) {
      is_damaged = true;
      complain(snapshot.error(), EX_OK);
      continue;
    }
    mail::Usage usage;
    for (const auto& [name, account] : snapshot->accounts) usage = usage + account.usage;
    rows.push_back({{"snapshot", number},
                    {"taken", wire::rfc3339(snapshot->taken)},
                    {"whole_store", snapshot->selection.empty()},
                    {"accounts", snapshot->accounts.size()},
                    {"messages", usage.messages},
                    {"bytes", usage.bytes},
                    {"failures", snapshot->failures}});
  }
  return rows;
}

std::string field_in(std::string_view start, const std::string& name) {
  const std::string field = mime::select_fields(start.substr(0, start.find("\r\n\r\n")), {&name, 1}, true);
  return mime::decode_words(collapse_spaces(field.substr(std::min(field.find(':'), field.size() - 1) + 1)));
}

Result<Rows> list_messages(transfer::Repository& repository, const transfer::MailboxImage& mailbox) {
  Rows rows = Rows::array();
  for (const auto& [number, page] : mailbox.pages) {
    for (const transfer::MessageImage& message : TRY(repository.read<transfer::PageImage>(page)).messages) {
      const std::string start =
          message.bytes.empty()
              ? ""
              : repository.read_chunks(std::span(message.bytes).first(1)).front().value_or("");
      rows.push_back({{"uid", message.uid},
                      {"received", wire::rfc3339(message.received.utc)},
                      {"bytes", message.size},
                      {"from", field_in(start, "From")},
                      {"subject", field_in(start, "Subject")}});
    }
  }
  return rows;
}

Result<Rows> list_contents(transfer::Repository& repository, const TransferArguments& arguments) {
  const auto accounts = TRY(choose_accounts(repository, arguments.snapshot, arguments.users));
  Rows rows = Rows::array();
  if (arguments.users.empty()) {
    for (const auto& [name, found] : accounts) {
      const mail::Usage& usage = found.account.usage;
      rows.push_back({{"account", name}, {"messages", usage.messages}, {"bytes", usage.bytes}});
    }
    return rows;
  }
  const auto& [number, account] = accounts.begin()->second;
  for (const transfer::MailboxImage& it :
       TRY(repository.read<transfer::AccountImage>(account.image)).mailboxes) {
    if (arguments.mailbox && it.name == mail::with_canonical_inbox(*arguments.mailbox))
      return list_messages(repository, it);
    rows.push_back({{"mailbox", it.name},
                    {"messages", it.usage.messages},
                    {"bytes", it.usage.bytes},
                    {"lost", it.lost.size()}});
  }
  if (arguments.mailbox) return fail(Errc::not_found, fmt::format("snapshot {} has no such mailbox", number));
  return rows;
}

void print_table(const Rows& rows) {
  for (bool is_first = true; const Rows& row : rows) {
    std::vector<std::string> names;
    std::vector<std::string> cells;
    for (const auto& [name, value] : row.items()) {
      names.push_back(name);
      cells.push_back(value.is_string() ? as_column(value.get<std::string>()) : value.dump());
    }
    if (std::exchange(is_first, false)) std::cout << fmt::format("{}\n", fmt::join(names, "\t"));
    std::cout << fmt::format("{}\n", fmt::join(cells, "\t"));
  }
}

}  // namespace

int list_backups(const TransferArguments& arguments) {
  if (arguments.users.size() > 1) return complain({.message = "--list takes one --user"}, EX_USAGE);
  bool is_damaged = false;
  const int status = exit_status(with_ports([&](const Ports& ports) -> Result<void> {
    transfer::Repository repository = TRY(transfer::Repository::open(ports.disk, arguments.path));
    const bool looks_inside = arguments.snapshot || !arguments.users.empty();
    const Rows rows =
        TRY(looks_inside ? list_contents(repository, arguments) : list_snapshots(repository, is_damaged));
    arguments.as_json ? print_json(rows) : print_table(rows);
    return {};
  }));
  return is_damaged ? EX_DATAERR : status;
}

}  // namespace restante::program
