#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/chunks/control.h"
#include "core/chunks/migration.h"
#include "core/chunks/peers/node.h"

namespace restante::chunks {

// The process that has a store open, as commands see it.
class StoreOwner : Pinned {
 public:
  StoreOwner(const Ports& ports, ChunkStore& store, std::string root, const Options& options,
             peers::Node* node = nullptr);

  Result<Outcome> execute(const Command& command);

  // Migrates, meets the peers and answers at ROOT/chunks.socket while `body` runs. If the store fails, `body`
  // is cancelled and the result is that failure.
  Result<void> serve(const std::function<Result<void>()>& body);

 private:
  Result<Outcome> get(const Address& address);
  Result<Outcome> remove(const Address& address);
  Result<std::vector<Address>> next_to_verify(const std::optional<Address>& after);
  Result<Outcome> verify(const std::optional<Address>& after);
  Result<Status> status();
  void repair(const Address& address, Content& content);

  Ports ports_;
  ChunkStore& store_;
  std::string root_;
  peers::Node* node_;
  Migration migration_;
};

// Whether the chunks under `root` are those of an embedded mail store.
Result<bool> belongs_to_mail(Disk& disk, const std::string& root);

}  // namespace restante::chunks
