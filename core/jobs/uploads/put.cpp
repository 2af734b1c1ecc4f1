#include <fmt/core.h>

#include "core/jobs/uploads/expiry.h"
#include "core/jobs/uploads/uploads.h"
#include "faults/faults.h"

namespace restante::jobs::uploads {
namespace {

constexpr int tries_to_reserve = 8;

//   After      Durable                        A reader sees  Who cleans up
//   0 fence    nothing                        nothing        nobody
//   1 entry    an entry, due soon             nothing        a worker, which first raises the fence
//   2 reserve  and the record, "writing"      nothing        a worker or a scrub, once the record is due
//   3 chunks   and those; each renews it      nothing        the same
//   4 commit   the record, "stored"           the upload     the same
//
// Step 2 needs the fence of step 0, so no record appears after its entry has gone. Each renewal and the
// commit need a record that has not ended, so a writer that is overtaken leaves at most one chunk behind the
// cleaner.
class Writer : Pinned {
 public:
  Writer(mail::Account& account, const Options& options)
      : account_(account),
        context_(account.context()),
        options_(options),
        records_(account),
        expiry_(context_) {}

  Result<Stored> run(std::uint64_t size, const Source& source) {
    TRY(reserve(size));
    Result<void> written = write(source);
    if (written) written = commit();
    if (!written) withdraw();
    TRY(written);
    return Stored{record_.copy.id.hex(), size, record_.due};
  }

 private:
  // No later than the expiry, so the commit need not move the entry.
  WallTime next_due() const { return context_.now() + std::min(options_.patience, options_.lifetime); }

  // Each try has an id of its own, since a worker may be about to remove the entry of the last.
  Result<void> reserve(std::uint64_t size) {
    for (int tries = 0; tries < tries_to_reserve; ++tries) {
      record_ = {.copy = {mail::BlobId::draw(context_.ports().random), size, context_.limits().chunk_bytes}};
      record_.fence = TRY(records_.read_fence());
      record_.due = next_due();
      entry_ = Expiry::entry_of(records_.ticket_of(record_), record_.due);
      TRY(expiry_.queue().add(entry_));
      Result<void> reserved = records_.reserve(record_, options_);
      if (reserved) return {};
      const Errc code = reserved.error().code;
      if (code == Errc::conflict || code == Errc::over_quota || code == Errc::no_account) {
        (void)expiry_.queue().remove(entry_);
      } else {
        withdraw();
      }
      if (code != Errc::conflict) return reserved;
      faults::probe<"uploads.fence_is_raised">();
    }
    return fail(Errc::busy, "the account's uploads are contended");
  }

  Result<void> write(const Source& source) {
    const mail::Blob& blob = record_.copy;
    std::string chunk;
    std::uint64_t taken = 0;
    for (std::string piece = TRY(source()); !piece.empty(); piece = TRY(source())) {
      if (piece.size() > blob.size - taken) return wrong_size();
      for (std::string_view rest = piece; !rest.empty();) {
        const std::string_view part = rest.substr(0, blob.chunk_bytes - chunk.size());
        chunk += part;
        taken += part.size();
        rest.remove_prefix(part.size());
        if (chunk.size() < blob.chunk_bytes && taken < blob.size) continue;
        TRY(renew_and_write((taken - 1) / blob.chunk_bytes, chunk));
        chunk.clear();
      }
    }
    if (taken < blob.size) return wrong_size();
    return {};
  }

  Result<void> renew_and_write(std::uint64_t number, std::string_view chunk) {
    record_.due = next_due();
    TRY(records_.advance(record_));
    return write_chunk(context_.store(), account_.id(), record_.copy, number, chunk);
  }

  Result<void> commit() {
    record_.state = Record::State::stored;
    record_.due = context_.now() + options_.lifetime;
    TRY(records_.advance(record_));
    return context_.store().sync();
  }

  // Also after a commit that may have landed, since nobody has been told the id. If it fails, a worker does
  // it.
  void withdraw() { (void)expiry_.discard(entry_); }

  std::unexpected<Error> wrong_size() const {
    return fail(Errc::invalid,
                fmt::format("the upload does not have the {} bytes announced", record_.copy.size));
  }

  mail::Account& account_;
  mail::Context& context_;
  const Options& options_;
  UploadRecords records_;
  Expiry expiry_;
  Record record_;
  Expiry::Entry entry_;
};

}  // namespace

Result<Stored> put(mail::Account& account, const Options& options, std::uint64_t size, const Source& source) {
  if (size == 0) return fail(Errc::invalid, "an upload cannot be empty");
  return Writer(account, options).run(size, source);
}

}  // namespace restante::jobs::uploads
