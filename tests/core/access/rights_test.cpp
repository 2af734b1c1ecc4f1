// No front end can skip a right: each operation refuses by itself, whatever its caller has checked.

#include "core/access/acl.h"
#include "core/access/annotations.h"
#include "core/access/append.h"
#include "core/access/copy.h"
#include "core/access/hierarchy.h"
#include "core/access/status.h"
#include "core/mail/sharing/sharing.h"
#include "core/server/services.h"
#include "tests/core/mail/inbox.h"

namespace restante::access {
namespace {

// Kim's mailbox "Box" holds one message, and Lee has `rights` on it. Lee may also make mailboxes under
// "Open".
struct Guest {
  static void with(std::string_view rights, const std::function<Result<void>(Guest&)>& body) {
    mail::Inbox::with({}, [&](mail::Inbox& kim) -> Result<void> {
      const server::Config config;
      auth::Users users(kim.context, config.auth);
      const mail::MailboxRef box = TRY(mail::create_mailbox(kim.account, "Box"));
      TRY(kim.deliver("Subject: one\r\n\r\n"));
      TRY(mail::copy_messages(kim.context, kim.ref, {1}, box));
      const mail::AccountId lee = TRY(mail::Directory(kim.context).add("lee", "hash")).account;
      TRY(set_rights(kim.account, box.id, lee, TRY(mail::Rights::parse(rights))));
      TRY(set_rights(kim.account, TRY(mail::create_mailbox(kim.account, "Open")).id, lee,
                     TRY(mail::Rights::parse("k"))));
      Guest guest{server::access_service(config, kim.context, users), {{kim.context, lee}}, box};
      return body(guest);
    });
  }

  Result<Mailbox> box() { return find_mailbox(lee, "#shared/kim/Box", Action::know_of); }
  Result<OpenMailbox> open(bool read_only = false) { return OpenMailbox::open(lee, TRY(box()), read_only); }

  Result<Append::Receipt> append(const Mailbox& target) {
    Append appending(service, lee, target);
    TRY(appending.begin_message({}, {}));
    TRY(appending.write("Subject: two\r\n\r\n"));
    return appending.commit();
  }

  Result<mail::Copies> copy_in() {
    const Mailbox inbox = TRY(find_target(lee, "INBOX"));
    TRY(append(inbox));
    OpenMailbox source = TRY(OpenMailbox::open(lee, inbox, false));
    return copy_messages(service, source, {1}, TRY(box()));
  }

  Service service;
  Principal lee;
  mail::MailboxRef ref;
};

Result<void> add_flag(Guest& it, mail::Flag flag, bool read_only = false) {
  return without_value(TRY(it.open(read_only)).change_flags({{{1}, {.flags = {std::to_underlying(flag)}}}}));
}

struct Guarded {
  const char* name;
  std::string_view needs;
  Result<void> (*run)(Guest&);
};

const std::vector<Guarded> guarded = {
    {"open", "r", [](Guest& it) { return without_value(it.open()); }},
    {"status", "r",
     [](Guest& it) -> Result<void> { return without_value(Status::read(it.lee, TRY(it.box()))); }},
    {"append", "i", [](Guest& it) -> Result<void> { return without_value(it.append(TRY(it.box()))); }},
    {"copy in", "i", [](Guest& it) { return without_value(it.copy_in()); }},
    {"move out", "rte",
     [](Guest& it) -> Result<void> {
       OpenMailbox source = TRY(it.open());
       return without_value(move_messages(it.service, source, {1}, TRY(find_target(it.lee, "INBOX"))));
     }},
    {"replace", "te",
     [](Guest& it) -> Result<void> {
       return Append(it.service, it.lee, TRY(find_target(it.lee, "INBOX")))
           .replace(TRY(it.box()), {.uid = 1});
     }},
    {"expunge", "re",
     [](Guest& it) -> Result<void> {
       return without_value(TRY(it.open()).expunge({1}, mail::Expunge::if_deleted));
     }},
    {"destroy", "rte",
     [](Guest& it) -> Result<void> {
       return without_value(TRY(it.open()).expunge({1}, mail::Expunge::all));
     }},
    {"mark seen", "rs", [](Guest& it) { return add_flag(it, mail::Flag::seen); }},
    {"mark deleted", "rt", [](Guest& it) { return add_flag(it, mail::Flag::deleted); }},
    {"mark flagged", "rw", [](Guest& it) { return add_flag(it, mail::Flag::flagged); }},
    {"create", "k",
     [](Guest& it) { return without_value(create_mailbox(it.lee, {{"#shared/kim/Box/Sub"}})); }},
    {"delete", "x", [](Guest& it) -> Result<void> { return delete_mailbox(it.lee, TRY(it.box())); }},
    {"rename", "x",
     [](Guest& it) -> Result<void> {
       return rename_mailbox(it.lee, TRY(it.box()), {"#shared/kim/Open/Box"});
     }},
    {"read the ACL", "a",
     [](Guest& it) -> Result<void> { return without_value(read_acl(it.lee, TRY(it.box()))); }},
    {"grant", "a",
     [](Guest& it) -> Result<void> {
       return change_rights(it.lee, TRY(it.box()), mail::anyone,
                            [](mail::Rights) { return mail::Rights::all(); });
     }},
    {"annotate for all", "lw",
     [](Guest& it) -> Result<void> {
       const Mailbox box = TRY(it.box());
       return set_annotations(it.lee, &box, {{"/shared/comment", "text"}});
     }},
};

TEST(Rights, EachOperationIsRefusedWithoutAnyOneOfItsRights) {
  for (const Guarded& operation : guarded) {
    for (const char missing : operation.needs) {
      std::string others(mail::Rights::letters);
      std::erase(others, missing);
      Guest::with(others, [&](Guest& it) -> Result<void> {
        EXPECT_TRUE(refused_as(operation.run(it), Refusal::no_right))
            << operation.name << " without " << missing;
        return {};
      });
    }
  }
}

TEST(Rights, EachOperationNeedsNoOtherRight) {
  for (const Guarded& operation : guarded) {
    Guest::with("l" + std::string(operation.needs), [&](Guest& it) -> Result<void> {
      EXPECT_OK(operation.run(it)) << operation.name;
      return {};
    });
  }
}

TEST(Rights, AMailboxThatNoRightShowsDoesNotExistByNameOrById) {
  Guest::with("swtep", [](Guest& it) -> Result<void> {
    EXPECT_FAILS(Errc::not_found, it.box());
    EXPECT_FAILS(Errc::not_found, get_mailbox(it.lee, it.ref, Action::know_of));
    EXPECT_TRUE(refused_as(find_target(it.lee, "#shared/kim/Box"), Refusal::no_target));
    EXPECT_THAT(TRY(list_shared_mailboxes(it.lee)), ::testing::IsEmpty());
    return {};
  });
}

TEST(Rights, AnIdLeadsToTheSameMailboxAsItsName) {
  Guest::with("lr", [](Guest& it) -> Result<void> {
    const ListedMailbox found = TRY(get_mailbox(it.lee, it.ref, Action::read));
    EXPECT_EQ(found.name + " " + found.rights.text(), "#shared/kim/Box lr");
    EXPECT_TRUE(refused_as(get_mailbox(it.lee, it.ref, Action::insert), Refusal::no_right));
    return {};
  });
}

TEST(Rights, AReadOnlyMailboxRefusesItsOwnRights) {
  Guest::with(mail::Rights::letters, [](Guest& it) -> Result<void> {
    EXPECT_TRUE(refused_as(add_flag(it, mail::Flag::seen, true), Refusal::read_only));
    EXPECT_TRUE(refused_as(TRY(it.open(true)).expunge({1}, mail::Expunge::all), Refusal::read_only));
    return {};
  });
}

TEST(Rights, WhoMayOnlyInsertLearnsNoUids) {
  Guest::with("i", [](Guest& it) -> Result<void> {
    EXPECT_TRUE(TRY(it.append(TRY(it.box()))).uids.empty());
    EXPECT_TRUE(TRY(it.copy_in()).uids.empty());
    EXPECT_EQ(TRY(mail::MailboxView::open(it.lee.context(), it.ref)).uids().size(), 3);
    return {};
  });
}

}  // namespace
}  // namespace restante::access
