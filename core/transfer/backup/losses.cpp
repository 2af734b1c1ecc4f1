#include "core/transfer/backup/losses.h"

#include <fmt/core.h>

#include "core/transfer/import_journal.h"

namespace restante::transfer {
namespace {

std::string restored_stem(std::uint64_t losses) { return fmt::format("{}restored{}", bookmark_sign, losses); }

// Not by the snapshot's number, which means another snapshot in another repository.
std::string restored_key(std::uint64_t losses, const Stored& image) {
  std::string addresses;
  for (const chunks::Address& address : image) addresses += address.view();
  return restored_stem(losses) + '/' + chunks::Address::hash(addresses).hex();
}

}  // namespace

Result<void> note_restored(mail::Account& account, std::uint64_t losses, const Stored& image) {
  return mail::FrontEndIndex(account, transfer_index).write({{restored_key(losses, image), ""}});
}

Result<EarlierImages> without_restored(mail::Account& account, std::uint64_t losses, EarlierImages images) {
  if (images.empty()) return images;
  const Result<KeyValues> noted = mail::FrontEndIndex(account, transfer_index).read(restored_stem(losses));
  TRY(tolerate(Errc::corrupt, noted));
  std::erase_if(images,
                [&](const auto& it) { return noted && noted->contains(restored_key(losses, it.second)); });
  return images;
}

// A damaged root is passed over, since it stops the prune unless it is forgotten.
Result<SparedSnapshots> find_snapshots_before_losses(Repository& repository) {
  SparedSnapshots spared;
  const auto pass_over = [](std::uint64_t, const Error&) { return Result<void>(); };
  for (const auto& [name, found] : TRY(repository.newest_accounts({}, pass_over))) {
    const Result<AccountImage> image = repository.read<AccountImage>(found.account.image);
    if (!image)
      return fail(
          fmt::format(
              "nothing is pruned while this cannot be read; forget it without --keep: snapshot {}: {}",
              found.number, name),
          image.error());
    for (const auto& [number, earlier] : image->before_losses) spared.emplace(number, name);
  }
  return spared;
}

}  // namespace restante::transfer
