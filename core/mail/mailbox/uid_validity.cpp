#include "core/mail/mailbox/uid_validity.h"

namespace restante::mail {
namespace {

// Names share a fixed number of keys. Where two collide, a client downloads its mail once more.
constexpr std::uint32_t buckets = 4096;
// Leaves room for the mailboxes that the account has yet to create.
constexpr std::uint32_t highest_claim = UINT32_MAX - 1'000'000;

struct Retired {
  static constexpr codec::Format format{"retired UIDVALIDITY", 1};
  static auto fields(auto& self) { return std::tie(self.at_most); }
  std::uint32_t at_most = 0;
};

std::string key_of(std::string_view name) { return "r/" + codec::sortable(codec::crc32c(name) % buckets, 3); }

}  // namespace

void retire_name(AccountEdit& edit, std::string_view name) {
  edit.draft.put_uncached(key_of(name), Retired{edit.header.uid_validity});
}

Result<bool> claim_uid_validity(Account& account, std::string_view name, std::uint32_t uid_validity) {
  bool is_free = false;
  TRY(account.update([&](AccountEdit& edit) -> Result<void> {
    const Retired retired = TRY(edit.draft.find<Retired>(key_of(name))).value_or(Retired());
    is_free = uid_validity > retired.at_most && uid_validity <= highest_claim;
    if (is_free) edit.header.uid_validity = std::max(edit.header.uid_validity, uid_validity);
    return {};
  }));
  return is_free;
}

}  // namespace restante::mail
