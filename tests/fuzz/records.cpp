#include "core/codec/seal.h"
#include "core/coord/tally.h"
#include "core/mail/account/account_records.h"
#include "core/mail/mailbox/mailbox_records.h"
#include "tests/fuzz/targets.h"

namespace restante::fuzz {
namespace {

// What it takes from any version comes back from the newest.
template <class Record>
bool comes_back(std::string_view input) {
  const Result<Record> record = codec::decode<Record>(input);
  if (!record) return true;
  const std::string bytes = codec::encode(*record);
  const Result<Record> again = codec::decode<Record>(bytes);
  return again && codec::encode(*again) == bytes;
}

}  // namespace

Result<void> record(std::string_view input) {
  const codec::Place place{"space", "object", "key"};
  std::string value(input);
  place.unseal(value, false);
  if (value != codec::as_damaged(input) && place.seal(value) != input)
    return fail(Errc::corrupt, "a value passes without its seal");
  if (!comes_back<coord::Revision>(input) || !comes_back<mail::AccountHeader>(input) ||
      !comes_back<mail::MailboxEntry>(input) || !comes_back<mail::MailboxHeader>(input) ||
      !comes_back<mail::Message>(input))
    return fail(Errc::corrupt, "a record does not come back");
  return {};
}

}  // namespace restante::fuzz
