#pragma once

#include <optional>
#include <string>

#include "core/mail/ids.h"
#include "io/object_store.h"

// The object "identity" in the data pool has an account's name. It tells an account that is lost from one
// that has never been, and says whose mail a namespace holds when the index pool is gone. It is written after
// the account's object, and a purge removes it.
namespace restante::mail {

ObjectId identity_object(const AccountId& account);

Result<void> write_identity(ObjectStore& store, const AccountId& account,
                            const std::string& name);  // Deferred.
Result<std::optional<std::string>> read_identity(ObjectStore& store, const AccountId& account);

}  // namespace restante::mail
