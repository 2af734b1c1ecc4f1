#include "core/mail/account/awaited_names.h"

namespace restante::mail {
namespace {

constexpr const char* awaited_sign = "awaited";  // In place of the password hash, which other claims lack.

}  // namespace

bool is_awaited(const NameRecord& entry) {
  return entry.state == NameRecord::State::creating && entry.password_hash == awaited_sign;
}

Result<void> await_name(Context& context, const std::string& name) {
  Directory directory(context);
  const NameRecord entry = TRY(directory.read_entry(name));
  if (entry.revision != 0) return {};
  const NameRecord claim{.account = AccountId::draw(context.ports().random),
                         .state = NameRecord::State::creating,
                         .password_hash = awaited_sign};
  return without_value(directory.replace_entry(name, entry, claim));
}

}  // namespace restante::mail
