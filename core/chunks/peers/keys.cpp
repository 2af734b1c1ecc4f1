#include "core/chunks/peers/keys.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include "core/codec/record.h"
#include "io/text.h"

namespace restante::chunks::peers {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

constexpr std::size_t least_shared_bytes = 32;
constexpr std::size_t most_shared_bytes = 4096;

struct KeyFile {
  static constexpr codec::Format format{"chunks.key", 1};
  static auto fields(auto& self) { return std::tie(self.seed); }

  Address seed;
};

const unsigned char* in(const auto& bytes) {
  return reinterpret_cast<const unsigned char*>(std::data(bytes));
}
unsigned char* out(auto& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

Key private_key(const Address& seed) {
  return {EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, in(seed.bytes), seed.bytes.size()),
          EVP_PKEY_free};
}

}  // namespace

Result<SigningKey> SigningKey::load(const Ports& ports, FileStore& files, const std::string& root) {
  const std::string path = root + "/chunks.key";
  const Result<std::string> stored = ports.disk.read_one({.path = path, .length = 4096});
  if (!failed_with(stored, Errc::not_found)) return SigningKey(TRY(codec::decode<KeyFile>(TRY(stored))).seed);

  const KeyFile file{Address::hash(ports.random.bytes(sizeof(Address)))};
  const std::string bytes = codec::encode(file);
  const std::string draft = files.new_draft();
  TRY(ports.disk.apply(DiskBatch().create(draft, bytes).sync_file(draft).rename(draft, path)));
  return SigningKey(file.seed);
}

SigningKey::SigningKey(const Address& seed) : seed_(seed) {
  std::size_t length = public_key_.size();
  INVARIANT(EVP_PKEY_get_raw_public_key(private_key(seed_).get(), out(public_key_), &length) == 1);
}

Signature SigningKey::sign(std::string_view message) const {
  const Key key = private_key(seed_);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Signature signature{};
  std::size_t length = signature.size();
  INVARIANT(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
            EVP_DigestSign(context.get(), out(signature), &length, in(message), message.size()) == 1);
  return signature;
}

bool is_signed(const PublicKey& key, std::string_view message, const Signature& signature) {
  const Key parsed(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, in(key), key.size()),
                   EVP_PKEY_free);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return parsed && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, parsed.get()) == 1 &&
         EVP_DigestVerify(context.get(), in(signature), signature.size(), in(message), message.size()) == 1;
}

Result<Address> read_shared_key(Disk& disk, const std::string& path) {
  if (path.empty())
    return fail(Errc::invalid, "nodes need a shared key: --key-file or chunks.peers.key_file");
  const std::string file = TRY(disk.read_one({.path = path, .length = most_shared_bytes + 1}));
  if (file.starts_with("\xff\xfe") || file.starts_with("\xfe\xff"))
    return fail(Errc::invalid, path + " is in UTF-16; save it as plain text");
  std::string_view key = file;
  take_prefix(key, "\xef\xbb\xbf");
  while (!key.empty() && is_space(key.front())) key.remove_prefix(1);
  while (!key.empty() && is_space(key.back())) key.remove_suffix(1);
  if (key.size() < least_shared_bytes || file.size() > most_shared_bytes) {
    return fail(Errc::invalid, fmt::format("{} must hold {} to {} bytes; make it with: openssl rand -hex 32",
                                           path, least_shared_bytes, most_shared_bytes));
  }
  return Address::hash(key);
}

}  // namespace restante::chunks::peers
