#pragma once

#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/mail/account/settings.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/upload.h"
#include "sim/rados.h"
#include "tests/support/simulate.h"

namespace restante::mail {

// One user's INBOX on simulated RADOS.
struct Inbox {
  using Body = std::function<Result<void>(Inbox&)>;

  static void with(const Limits& limits, const Body& body, std::uint64_t seed = 1) {
    simulate(
        [&](sim::Process& self) {
          return Context::with(self.ports(), self.rados(), limits, [&](Context& context) -> Result<void> {
            const User user = TRY(Directory(context).add("kim", "hash"));
            Inbox inbox{self.world(), context, MailboxRef::inbox_of(user.account),
                        Account(context, user.account)};
            return body(inbox);
          });
        },
        seed);
  }

  // Returns once the bookkeeping is done too.
  Result<Uid> deliver(std::string_view bytes) {
    Upload upload(context, {&ref, 1});
    upload.write(bytes);
    const Uid uid = TRY(upload.commit({}, {}).front()).uid;
    TRY(sleep_for(1s));
    return uid;
  }

  Result<std::vector<Message>> messages() { return messages_of(ref); }
  Result<std::vector<Intent>> intents() { return account.list<Intent>(account_key::intents); }

  Result<std::vector<Message>> messages_of(const MailboxRef& mailbox) {
    std::vector<Message> found;
    MailboxView view = TRY(MailboxView::open(context, mailbox));
    for (const auto& [uid, message] : TRY(view.read(view.uids()))) found.push_back(message);
    return found;
  }

  Result<std::string> read(const Blob& blob, ByteRange range = {0, UINT32_MAX}) {
    BlobReader reader = TRY(std::move(BlobReader::open(context.store(), ref.account, {&blob, 1}).front()));
    std::string bytes;
    TRY(reader.read(range, [&](std::string_view piece) { return !bytes.append(piece).empty(); }));
    return bytes;
  }

  // But for those that every store and account has.
  std::vector<ObjectId> data_objects() {
    std::vector<ObjectId> objects = world.rados().list({.pool = Pool::data}).objects;
    std::erase_if(objects, [](const ObjectId& it) { return it.name == "format" || it.name == "identity"; });
    return objects;
  }

  sim::World& world;
  Context& context;
  MailboxRef ref;
  Account account;
};

}  // namespace restante::mail
