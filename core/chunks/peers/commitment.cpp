#include "core/chunks/peers/commitment.h"

#include "core/codec/record.h"
#include "io/scheduler.h"

namespace restante::chunks::peers {
namespace {

constexpr std::size_t page_chunks = 4096;

Address hash_of(std::span<const Address> addresses) {
  return Address::hash({reinterpret_cast<const char*>(addresses.data()), addresses.size_bytes()});
}

}  // namespace

Commitment Commitment::to(const AddressSet& addresses, std::string node, const SigningKey& key) {
  Commitment commitment{.node = std::move(node), .count = addresses.size()};
  for (unsigned number = 0; number < shard_count; ++number) {
    const auto shard = static_cast<std::uint8_t>(number);
    if (!addresses.shard(shard).empty()) commitment.shards[shard] = hash_of(addresses.shard(shard));
  }
  commitment.signature = key.sign(commitment.root().view());
  return commitment;
}

Address Commitment::root() const {
  codec::Writer writer;
  writer.put(std::string("restante commitment 1"));
  writer.put(node);
  writer.put(count);
  writer.put(shards);
  return Address::hash(std::move(writer).finish());
}

bool Commitment::is_signed_by(const PublicKey& key) const { return is_signed(key, root().view(), signature); }

bool Commitment::names(std::uint8_t shard, std::span<const Address> addresses) const {
  const auto found = shards.find(shard);
  return found == shards.end() ? addresses.empty()
                               : !addresses.empty() && found->second == hash_of(addresses);
}

Result<std::shared_ptr<const OwnCommitment>> CommitmentUpdater::current() {
  const Mutex::Lock lock(rotating_);
  const decltype(made_) now{clock_.now(), store_.changes(), store_.losses(), only_files_};
  const bool may_lag = now.changes == made_.changes || now.time - made_.time < round_;
  if (own_ && may_lag && now.losses == made_.losses && now.only_files == made_.only_files) return own_;

  AddressSet addresses = TRY(collect(now.only_files));
  Commitment commitment = offload([&] { return Commitment::to(addresses, node_, key_); });
  own_ = std::make_shared<const OwnCommitment>(OwnCommitment{std::move(commitment), std::move(addresses)});
  made_ = now;
  return own_;
}

Result<AddressSet> CommitmentUpdater::collect(bool only_files) {
  AddressSet addresses;
  for (std::optional<Address> after;;) {
    const std::vector<Address> page = TRY(store_.page(after, page_chunks));
    for (const Address& address : page) {
      if (only_files ? store_.files().claims(address) : TRY(store_.holds(address))) addresses.insert(address);
    }
    if (page.size() < page_chunks) return addresses;
    after = page.back();
  }
}

}  // namespace restante::chunks::peers
