#include "core/transfer/backup/stamps.h"

#include <algorithm>

namespace restante::transfer {
namespace {

constexpr const char* stamps_key = "b";
constexpr std::size_t stamps_kept = 16;

struct Stamps {
  static constexpr codec::Format format{"backup stamps", 1};
  static auto fields(auto& self) { return std::tie(self.newest_first); }

  std::vector<std::uint64_t> newest_first;
};

}  // namespace

Result<bool> has_stamp(mail::Account& account, std::uint64_t stamp) {
  const Result<Stamps> stamps = codec::decode<Stamps>(TRY(account.read({stamps_key})).keys[stamps_key]);
  return stamps && std::ranges::count(stamps->newest_first, stamp) > 0;
}

Result<std::uint64_t> leave_stamp(mail::Account& account, std::uint64_t replaced) {
  const FreeingSpace freeing;
  const std::uint64_t stamp = account.context().ports().random.next();
  TRY(account.update([&](mail::AccountEdit& edit) -> Result<void> {
    if (edit.header.closed) return {};
    std::vector<std::uint64_t> stamps =
        TRY(edit.draft.find<Stamps>(stamps_key)).value_or(Stamps()).newest_first;
    std::erase(stamps, replaced);
    stamps.insert(stamps.begin(), stamp);
    stamps.resize(std::min(stamps.size(), stamps_kept));
    edit.draft.put(stamps_key, Stamps{stamps});
    return {};
  }));
  return stamp;
}

}  // namespace restante::transfer
