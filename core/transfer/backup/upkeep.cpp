#include "core/transfer/backup/upkeep.h"

#include <fmt/core.h>

#include <ranges>

#include "core/coord/interruption.h"
#include "core/transfer/backup/pack_pruning.h"
#include "core/transfer/batches.h"
#include "core/transfer/stored_messages.h"

namespace restante::transfer {
namespace {

// Visits each record and each message of some snapshots, and what they share only once.
class Walk : Pinned {
 public:
  // These get the place in the first snapshot that has it. An error of theirs ends the walk.
  std::function<void(const Stored&)> on_record = [](const Stored&) {};
  std::function<Result<void>(const std::string& place, const Error&)> on_unreadable;
  std::function<Result<void>(const std::string& place, const PageImage&)> on_page;

  explicit Walk(Repository& repository) : repository_(repository) {}

  Result<void> visit(std::uint64_t number) {
    const std::string place = fmt::format("snapshot {}", number);
    const Result<Snapshot> snapshot = repository_.read_snapshot(number);
    if (!snapshot) return on_unreadable(place, snapshot.error());
    if (!snapshot->addresses.empty())
      TRY(read_once<mail::Addresses>(place + ": domains and aliases", snapshot->addresses));
    for (const auto& [name, account] : snapshot->accounts) {
      const std::optional<AccountImage> image =
          TRY(read_once<AccountImage>(fmt::format("{}: {}", place, name), account.image));
      if (!image) continue;
      PageImage kept;
      for (const KeptImage& it : image->kept)
        kept.messages.push_back({.size = it.bytes.size() * chunks::max_chunk_bytes, .bytes = it.bytes});
      for (const Stored& page : image->history)
        TRY(read_once<HistoryImage>(fmt::format("{}: {} history", place, name), page));
      if (!kept.messages.empty()) TRY(on_page(fmt::format("{}: {} held mail", place, name), kept));
      for (const MailboxImage& mailbox : image->mailboxes)
        TRY(visit_mailbox(fmt::format("{}: {} {}", place, name, mailbox.name), mailbox));
    }
    return {};
  }

 private:
  Result<void> visit_mailbox(const std::string& place, const MailboxImage& mailbox) {
    for (const auto& [number, stored] : mailbox.pages) {
      if (const std::optional<PageImage> page = TRY(read_once<PageImage>(place, stored)))
        TRY(on_page(place, *page));
    }
    return {};
  }

  template <class Record>
  Result<std::optional<Record>> read_once(const std::string& place, const Stored& stored) {
    if (!seen_.insert(stored).second) return std::nullopt;
    on_record(stored);
    Result<Record> record = repository_.read<Record>(stored);
    if (record) return *std::move(record);
    TRY(on_unreadable(place, record.error()));
    return std::nullopt;
  }

  Repository& repository_;
  std::set<Stored> seen_;
};

Result<void> verify_page(Repository& repository, const std::string& place, const PageImage& page,
                         Marks& sound, Report& report) {
  struct Piece {
    const MessageImage* message;
    chunks::Address address;
  };
  std::vector<Piece> pieces;
  for (const MessageImage& message : page.messages) {
    for (const chunks::Address& address : message.bytes) {
      if (!sound.contains(address)) pieces.push_back({&message, address});
    }
  }
  const auto bytes_of = [](const Piece& piece) { return piece.message->size; };
  return in_batches(
      std::span<const Piece>(pieces), bytes_of, [&](std::span<const Piece> batch) -> Result<void> {
        Stored addresses;
        for (const Piece& piece : batch) addresses.push_back(piece.address);
        for (auto piece = batch.begin(); const chunks::Content& content : repository.read_chunks(addresses)) {
          if (report.accept(place_of_message(place, piece->message->uid), content)) {
            sound.add({piece->address});
            report.counts.bytes += content->size();
          }
          ++piece;
        }
        report.progress(place);
        return {};
      });
}

Result<Pruned> choose_doomed(Repository& repository, const std::vector<std::uint64_t>& numbers,
                             const PruneOptions& options) {
  for (const std::uint64_t number : options.forget) {
    if (!std::ranges::binary_search(numbers, number))
      return fail(Errc::not_found, fmt::format("there is no snapshot {}", number));
  }
  std::set<std::uint64_t> doomed = options.forget;
  std::map<std::set<std::string>, std::uint64_t> newer;
  std::map<std::set<std::string>, std::uint64_t> newer_without_failures;
  for (const std::uint64_t number : numbers | std::views::reverse) {
    if (!options.keep || doomed.contains(number)) continue;
    // One that cannot be read stays, and then stops the prune.
    const Result<Snapshot> snapshot = repository.read_snapshot(number);
    if (!snapshot) continue;
    std::uint64_t rank = ++newer[snapshot->selection];
    if (snapshot->failures == 0) rank = ++newer_without_failures[snapshot->selection];
    if (rank > *options.keep) doomed.insert(number);
  }
  SparedSnapshots spared;
  if (doomed != options.forget) spared = TRY(find_snapshots_before_losses(repository));
  std::erase_if(spared, [&](const auto& it) {
    return !doomed.contains(it.first) || options.forget.contains(it.first);
  });
  for (const auto& [number, name] : spared) doomed.erase(number);
  return Pruned{.snapshots = {doomed.begin(), doomed.end()}, .spared = std::move(spared)};
}

//   After     Durable                        A reader sees      Who cleans up
//   1 mark    nothing                        all snapshots      nobody
//   2 forget  the doomed snapshots are gone  those that stay    the next prune
//   3 sweep   and the chunks of no other     the same           nobody
//
// The lock keeps a backup from leaning on a chunk between steps 1 and 3.
Result<Pruned> prune_with(RepositoryWriter& writer, const PruneOptions& options) {
  const std::vector<std::uint64_t> numbers = TRY(writer.reader().numbers());
  Pruned pruned = TRY(choose_doomed(writer.reader(), numbers, options));

  Marks needed;
  Walk walk(writer.reader());
  walk.on_record = [&](const Stored& stored) { needed.add(stored); };
  walk.on_unreadable = [](const std::string& place, const Error& cause) -> Result<void> {
    return fail("nothing is pruned while this cannot be read or is not forgotten: " + place, cause);
  };
  walk.on_page = [&](const std::string&, const PageImage& page) -> Result<void> {
    for (const MessageImage& message : page.messages) needed.add(message.bytes);
    return {};
  };
  for (const std::uint64_t number : numbers) {
    if (!std::ranges::binary_search(pruned.snapshots, number)) TRY(walk.visit(number));
  }

  TRY(writer.forget(pruned.snapshots));
  TRY(coord::may_be_interrupted<"transfer.before_sweep">());
  for (std::uint8_t part = 0; part < 16; ++part) {
    Stored garbage;
    for (const chunks::Address& address : TRY(writer.files().list(part))) {
      if (!needed.contains(address)) garbage.push_back(address);
    }
    TRY(writer.files().remove(garbage));
    pruned.chunks += garbage.size();
  }
  pruned.chunks += TRY(prune_packs(writer.packs(), writer.files(), needed));
  return pruned;
}

}  // namespace

Result<void> verify_snapshots(Repository& repository, std::span<const std::uint64_t> numbers,
                              Report& report) {
  Marks sound;
  Walk walk(repository);
  walk.on_unreadable = [&](const std::string& place, const Error& cause) -> Result<void> {
    report.failure(place, cause.message);
    return {};
  };
  walk.on_page = [&](const std::string& place, const PageImage& page) {
    return verify_page(repository, place, page, sound, report);
  };
  for (const std::uint64_t number : numbers) TRY(walk.visit(number));
  for (const std::string& pack : repository.packs_without_table())
    report.notice(pack, "its end is damaged; a prune replaces it once no mail is missing");
  return {};
}

Result<std::uint64_t> newest_of_whole_store(Repository& repository) {
  const std::vector<std::uint64_t> numbers = TRY(repository.numbers());
  for (const std::uint64_t number : numbers | std::views::reverse) {
    if (TRY(repository.read_snapshot(number)).selection.empty()) return number;
  }
  return fail(Errc::not_found, "there is no snapshot of the whole store");
}

Result<Pruned> prune(Disk& disk, const std::string& repository, const PruneOptions& options) {
  const std::unique_ptr<RepositoryWriter> writer = TRY(RepositoryWriter::open(disk, repository, false));
  return prune_with(*writer, options);
}

Result<std::uint64_t> write_leaving_free(RepositoryWriter& writer, std::uint64_t bytes,
                                         const std::function<Result<std::uint64_t>()>& back_up) {
  writer.keep_free(bytes);
  Result<std::uint64_t> number = back_up();
  if (number || bytes == 0 || !failed_with(writer.health(), Errc::no_space)) return number;
  const Result<Pruned> freed = prune_with(writer, {});
  number.error().message += freed ? "; what the backup had written is removed"
                                  : "; what it wrote may stay: " + freed.error().message;
  return number;
}

}  // namespace restante::transfer
