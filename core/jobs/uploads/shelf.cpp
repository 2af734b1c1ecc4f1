#include "core/jobs/uploads/shelf.h"

#include <fmt/core.h>

#include "core/jobs/copy_list.h"
#include "faults/faults.h"

namespace restante::jobs::uploads {
namespace {

constexpr CopyList<Record> records("uploads");
constexpr const char* totals_key = "uploads.totals";

// Never erased, so that no value of the fence recurs.
struct Totals {
  static constexpr codec::Format format{"totals of uploads", 1};
  static auto fields(auto& self) { return std::tie(self.bytes, self.fence); }

  std::uint64_t bytes = 0;
  std::uint64_t fence = 0;
};

Result<Totals> totals_in(coord::Draft& draft) {
  return TRY(draft.find<Totals>(totals_key)).value_or(Totals());
}

}  // namespace

Result<std::optional<Record>> Shelf::find(const mail::BlobId& id) {
  const auto found = records.look_up(account_, id);
  TRY(tolerate(Errc::closed, found));
  return found && !found->header.closed ? found->entry : std::nullopt;
}

Result<std::vector<Record>> Shelf::list() { return records.list(account_); }

Result<std::vector<ObjectId>> Shelf::chunks() { return records.chunks(account_); }

Result<std::uint64_t> Shelf::read_fence() {
  KeyValues found = TRY(account_.read({totals_key})).keys;
  if (!found.contains(totals_key)) return 0;
  return TRY(codec::decode<Totals>(found[totals_key])).fence;
}

Result<void> Shelf::reserve(const Record& record, const Options& options) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (TRY(records.find(edit.draft, record.copy.id))) return {};
    TRY(edit.check_open());
    Totals totals = TRY(totals_in(edit.draft));
    if (totals.fence != record.fence) return fail(Errc::conflict);
    const std::uint64_t limit = options.bytes_per_account;
    if (record.copy.size > limit - std::min(totals.bytes, limit))
      return fail(Errc::over_quota, fmt::format("an account's uploads have at most {} bytes", limit));
    if (!TRY(records.add(edit.draft, {&record, 1}, options.per_account)))
      return fail(Errc::over_quota, fmt::format("an account has at most {} uploads", options.per_account));
    totals.bytes += record.copy.size;
    edit.draft.put(totals_key, totals);
    return {};
  });
}

Result<void> Shelf::advance(const Record& record) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(tolerate(Errc::busy, edit.check_open()));  // A lock keeps out only new uploads.
    const std::optional<Record> before = TRY(records.find(edit.draft, record.copy.id));
    if (!before || before->state > record.state) {
      faults::probe<"uploads.slow_writer_is_refused">();
      return fail(Errc::timed_out, "the upload took so long that it was given up");
    }
    records.replace(edit.draft, record);
    return {};
  });
}

Result<std::optional<Record>> Shelf::end_if(const Ticket& ticket, const Condition& condition) {
  std::optional<Record> spared;
  const auto end = [&](mail::AccountEdit& edit) -> Result<void> {
    spared.reset();
    if (edit.header.closed) return {};
    std::optional<Record> record = TRY(records.find(edit.draft, ticket.copy.id));
    if (!record) {
      // Its reservation may yet come. One raise serves all tickets of that value, so writers seldom meet one.
      const Totals totals = TRY(totals_in(edit.draft));
      if (totals.fence <= ticket.fence) edit.draft.put(totals_key, Totals{totals.bytes, ticket.fence + 1});
    } else if (record->state != Record::State::ended && !condition(*record)) {
      spared = record;
    } else if (std::exchange(record->state, Record::State::ended) != Record::State::ended) {
      records.replace(edit.draft, *record);
    }
    return {};
  };
  TRY(tolerate(Errc::closed, account_.update(end)));
  return spared;
}

Result<void> Shelf::erase(const Ticket& ticket) {
  return tolerate(Errc::closed, account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (edit.header.closed || !TRY(records.erase(edit.draft, ticket.copy.id))) return {};
    Totals totals = TRY(totals_in(edit.draft));
    totals.bytes -= std::min(totals.bytes, ticket.copy.size);
    edit.draft.put(totals_key, totals);
    return {};
  }));
}

}  // namespace restante::jobs::uploads
