#include "core/jobs/uploads/uploads.h"

#include "core/jobs/alarm.h"
#include "core/jobs/queue_worker.h"
#include "core/jobs/uploads/expiry.h"
#include "core/mail/account/directory.h"
#include "core/mail/sharing/sharing.h"
#include "faults/faults.h"

namespace restante::jobs::uploads {
namespace {

constexpr std::size_t removals_at_once = 4;

std::unexpected<Error> no_such_upload() { return fail(Errc::not_found, "there is no such upload"); }

Result<Record> find(mail::Account& account, const std::string& id) {
  const std::optional<mail::BlobId> parsed = mail::BlobId::from_hex(id);
  if (!parsed) return no_such_upload();
  const std::optional<Record> record = TRY(UploadRecords(account).find(*parsed));
  if (!record || record->state == Record::State::writing) return no_such_upload();
  return *record;
}

Result<Record> find_readable(mail::Account& account, const std::string& id) {
  const Record record = TRY(find(account, id));
  if (!record.is_readable(account.context().now())) return no_such_upload();
  return record;
}

Result<void> read_blob(mail::Account& account, const mail::Blob& blob, const Sink& sink) {
  mail::BlobReader reader =
      TRY(std::move(mail::BlobReader::open(account.context().store(), account.id(), {&blob, 1}).front()));
  return reader.read({0, blob.size}, [&](std::string_view piece) -> Result<bool> {
    TRY(sink(piece));
    return true;
  });
}

Result<void> restore_entries(mail::Context& context, const mail::AccountId& account) {
  UploadRecords records(mail::Account(context, account));
  Expiry expiry(context);
  for (const Record& record : TRY(records.list()))
    TRY(expiry.queue().add(Expiry::entry_of(records.ticket_of(record), record.due)));
  return {};
}

}  // namespace

Result<std::vector<Stored>> list(mail::Account& account) {
  std::vector<Stored> readable;
  if (TRY(account.read_header()).closed) return readable;
  for (const Record& record : TRY(UploadRecords(account).list())) {
    if (record.is_readable(account.context().now()))
      readable.push_back({record.copy.id.hex(), record.copy.size, record.due});
  }
  return readable;
}

// An upload ends before its chunks go. So one that is missing is damage only if the upload is still there.
Result<void> read(mail::Account& account, const std::string& id, const Sink& sink) {
  Result<void> done = read_blob(account, TRY(find_readable(account, id)).copy, sink);
  if (!failed_with(done, Errc::corrupt)) return done;
  faults::probe<"uploads.gone_under_reader">();
  TRY(find_readable(account, id));
  return done;
}

// Also one that is spent, so that a repeat finishes a removal that was cut short.
Result<void> remove(mail::Account& account, const std::string& id) {
  const Record record = TRY(find(account, id));
  const bool was_readable = record.is_readable(account.context().now());
  TRY(Expiry(account.context())
          .discard(Expiry::entry_of(UploadRecords(account).ticket_of(record), record.due)));
  if (!was_readable) return no_such_upload();
  return {};
}

void work(mail::Context& context, const Options& options) {
  if (!options.removes_expired) return;
  Expiry expiry(context);
  const QueueWorker worker{.context = context,
                           .queue = queue_name,
                           .visit = std::bind_front(&Expiry::visit, &expiry),
                           .failure_event = "upload_expiry_failed",
                           .concurrency = removals_at_once,
                           .lease = options.lease,
                           .poll = options.poll};
  worker.run();
}

Result<void> rebuild(mail::Context& context) {
  Result<void> result;
  // One account's trouble does not stop the others.
  const auto restore = [&](const std::string& name, const mail::AccountId& account) {
    const Result<void> restored = tolerate(Errc::no_account, restore_entries(context, account));
    if (result && !restored) result = fail(name, restored.error());
    return sleep_for(0s);
  };
  TRY(mail::Directory(context).for_each_entry([&](const std::string& name, const mail::NameRecord& entry) {
    return entry.state == mail::NameRecord::State::active ? restore(name, entry.account) : Result<void>();
  }));
  TRY(restore("~public", mail::public_account));
  Alarm::ring(context, queue_name);
  return result;
}

}  // namespace restante::jobs::uploads
