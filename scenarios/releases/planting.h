#pragma once

#include "core/mail/context.h"
#include "scenarios/releases/old_store.h"
#include "sim/world.h"

// The stores of earlier releases in the simulator.
namespace restante::scenarios {

OldStores load_old_stores();

// Durably, and without suspending.
Result<void> plant(const OldStore& old, sim::Host& host);

// Each user's password, each mailbox's UIDVALIDITY and each message's record, which has the checksum of its
// bytes.
Result<KeyValues> read_records(mail::Context& context);

struct OldContents {
  std::vector<WriteOp> objects;  // That make the same store on RADOS.
  KeyValues records;
};
// On a host of its own.
Result<OldContents> read_contents(const OldStore& old, sim::World& world);

}  // namespace restante::scenarios
