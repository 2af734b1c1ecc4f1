#include "core/jobs/uploads/upload_records.h"

#include <fmt/core.h>

#include "core/jobs/copy_list.h"
#include "faults/faults.h"

namespace restante::jobs::uploads {
namespace {

constexpr CopyList<Record> upload_list("uploads");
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

Result<std::optional<Record>> UploadRecords::find(const mail::BlobId& id) {
  const auto found = upload_list.look_up(account_, id);
  TRY(tolerate(Errc::no_account, found));
  return found && !found->header.closed ? found->entry : std::nullopt;
}

Result<std::vector<Record>> UploadRecords::list() { return upload_list.list(account_); }

Result<std::vector<ObjectId>> UploadRecords::chunks() { return upload_list.chunks(account_); }

Result<std::uint64_t> UploadRecords::read_fence() {
  KeyValues found = TRY(account_.read({totals_key})).keys;
  if (!found.contains(totals_key)) return 0;
  return TRY(codec::decode<Totals>(found[totals_key])).fence;
}

Result<void> UploadRecords::reserve(const Record& record, const Options& options) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (TRY(upload_list.find(edit.draft, record.copy.id))) return {};
    TRY(edit.check_open());
    Totals totals = TRY(totals_in(edit.draft));
    if (totals.fence != record.fence) return fail(Errc::conflict);
    const std::uint64_t limit = options.bytes_per_account;
    if (record.copy.size > limit - std::min(totals.bytes, limit))
      return fail(Errc::over_quota, fmt::format("an account's uploads have at most {} bytes", limit));
    if (!TRY(upload_list.add(edit.draft, {&record, 1}, options.per_account)))
      return fail(Errc::over_quota, fmt::format("an account has at most {} uploads", options.per_account));
    totals.bytes += record.copy.size;
    edit.draft.put(totals_key, totals);
    return {};
  });
}

Result<void> UploadRecords::advance(const Record& record) {
  return account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    TRY(tolerate(Errc::busy, edit.check_open()));  // A lock keeps out only new uploads.
    const std::optional<Record> before = TRY(upload_list.find(edit.draft, record.copy.id));
    if (!before || before->state > record.state) {
      faults::probe<"uploads.slow_writer_is_refused">();
      return fail(Errc::timed_out, "the upload took so long that it was given up");
    }
    upload_list.replace(edit.draft, record);
    return {};
  });
}

Result<std::optional<Record>> UploadRecords::end_if(const Ticket& ticket, const Condition& condition) {
  std::optional<Record> spared;
  const auto end = [&](mail::AccountEdit& edit) -> Result<void> {
    spared.reset();
    if (edit.header.closed) return {};
    std::optional<Record> record = TRY(upload_list.find(edit.draft, ticket.copy.id));
    if (!record) {
      // Its reservation may yet come. One raise serves all tickets of that value, so writers seldom meet one.
      const Totals totals = TRY(totals_in(edit.draft));
      if (totals.fence <= ticket.fence) edit.draft.put(totals_key, Totals{totals.bytes, ticket.fence + 1});
    } else if (record->state != Record::State::ended && !condition(*record)) {
      spared = record;
    } else if (std::exchange(record->state, Record::State::ended) != Record::State::ended) {
      upload_list.replace(edit.draft, *record);
    }
    return {};
  };
  TRY(tolerate(Errc::no_account, account_.update(end)));
  return spared;
}

Result<void> UploadRecords::erase(const Ticket& ticket) {
  return tolerate(Errc::no_account, account_.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (edit.header.closed || !TRY(upload_list.erase(edit.draft, ticket.copy.id))) return {};
    Totals totals = TRY(totals_in(edit.draft));
    totals.bytes -= std::min(totals.bytes, ticket.copy.size);
    edit.draft.put(totals_key, totals);
    return {};
  }));
}

void recount_uploads(coord::Remains& account) {
  Totals totals{.fence = account.find<Totals>(totals_key).value_or(Totals()).fence};
  for (const Record& record : upload_list.recount(account)) {
    totals = {totals.bytes + record.copy.size, std::max(totals.fence, record.fence)};
  }
  if (totals.bytes > 0 || account.values.contains(totals_key)) account.put(totals_key, totals);
}

}  // namespace restante::jobs::uploads
