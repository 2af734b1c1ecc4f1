// The owner of a mailbox and a guest call the mail library directly: they change rights, marks and
// annotations, and move mail between their accounts, while the nemesis strikes and a scrub with no grace
// runs. No writer asks for the same value twice, so each thing must hold its last acknowledged value, or one
// that got no answer.

#include "core/mail/sharing/sharing.h"

#include "core/access/catalog.h"
#include "core/mail/account/registry.h"
#include "core/mail/changes/locator.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/sharing/annotations.h"
#include "core/mail/sharing/seen_marks.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/expunge.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "scenarios/harness/cluster.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::sharing_workload {
namespace {

using mail::Account;
using mail::Context;
using mail::MailboxRef;
using mail::UidSet;

constexpr std::uint32_t rounds = 4;

struct Register {
  Result<void> check(Context& context) const {
    const std::uint32_t value = TRY(read(context));
    if (value == acknowledged || unanswered.contains(value) || (only_rises && value > acknowledged))
      return {};
    return violation("{} is {} instead of {}", name, value, acknowledged);
  }

  std::string name;
  std::function<Result<void>(Context&, std::uint32_t)> write;
  std::function<Result<std::uint32_t>(Context&)> read;
  bool only_rises = false;  // Then any higher value will do.
  std::set<std::uint32_t> unanswered;
  std::uint32_t acknowledged = 0;
};

Result<std::uint32_t> count_gone(Context& context, const MailboxRef& mailbox) {
  return rounds - static_cast<std::uint32_t>(TRY(mail::MailboxView::open(context, mailbox)).uids().size());
}

class Sharing : Pinned {
 public:
  Sharing(sim::World& world, Cluster& cluster) : world_(world), cluster_(cluster) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("set-up", [this](Context& context) -> Result<void> {
      owner_ = MailboxRef::inbox_of(TRY(mail::Directory(context).add("owner", "hash")).account);
      guest_ = MailboxRef::inbox_of(TRY(mail::Directory(context).add("guest", "hash")).account);
      Account folders = TRY(mail::open_public_account(context));
      folder_ = TRY(create_mailbox(folders, "news")).id;
      for (std::uint32_t number = 1; number <= rounds; ++number) {
        mail::Upload upload(context, {&owner_, 1});
        upload.write(std::string(300UZ * number, 'x'));
        TRY(upload.commit({}, {}).front());
      }
      Account owner(context, owner_.account);
      trash_ = TRY(create_mailbox(owner, "Trash"));
      for (std::uint32_t number = 1; number <= rounds; ++number) {
        mail::Upload upload(context, {&trash_, 1});
        TRY(upload.commit({}, {}).front());
      }
      return {};
    });
  }

  Result<void> run(Nemesis& nemesis) {
    std::vector<Register> registers{rights(),   marks(0),  marks(rounds), annotation(),
                                    expunged(), created(), created(),     moved()};
    in_parallel(registers.size() + 1, [&](std::size_t own) {
      for (std::uint32_t round = 1; round <= rounds; ++round) {
        if (!takes_step(world_, "writer", own)) continue;

        (void)report_violation(world_, own < registers.size() ? write(registers[own], round) : scrub());
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    TRY(scrub());
    return cluster_.run_anywhere("audit", [&](Context& context) -> Result<void> {
      for (const Register& it : registers) TRY(it.check(context));
      return check_mail(context);
    });
  }

 private:
  // Read from the listing that IMAP shows the guest.
  Register rights() {
    return {"the grant",
            [this](Context& context, std::uint32_t value) {
              Account owner(context, owner_.account);
              return set_rights(owner, owner_.id, guest_.account, {value << 1 | 1});
            },
            [this](Context& context) -> Result<std::uint32_t> {
              access::Principal guest{{context, guest_.account}};
              const auto listed = TRY(list_mailboxes(guest));
              const auto shared = std::ranges::find(listed, "#shared/owner/INBOX", &access::Mailbox::name);
              return shared == listed.end() ? 0 : shared->rights.bits >> 1;
            }};
  }

  // Two of these share an object, and race to make it.
  Register marks(std::uint32_t base) {
    return {"the highest mark",
            [this, base](Context& context, std::uint32_t value) {
              Account guest(context, guest_.account);
              return set_seen_marks(guest, folder_, {base + value}, true);
            },
            [this, base](Context& context) -> Result<std::uint32_t> {
              Account guest(context, guest_.account);
              const UidSet seen =
                  TRY(read_seen_marks(guest, folder_)) & UidSet::between(base + 1, base + rounds);
              return seen.empty() ? 0 : seen.ranges().back().second - base;
            }};
  }

  Register expunged() {
    return {"the number of expunged messages",
            [this](Context& context, std::uint32_t value) -> Result<void> {
              TRY(expunge(context, trash_, UidSet::between(1, value), mail::Expunge::all));
              return {};
            },
            [this](Context& context) { return count_gone(context, trash_); }, true};
  }

  // Also asks the locator, so that its index is written under faults.
  Register moved() {
    return {"the number of moved messages",
            [this](Context& context, std::uint32_t value) -> Result<void> {
              Account guest(context, guest_.account);
              TRY(locate(guest, {}));
              TRY(move_messages(context, owner_, UidSet::between(1, value), guest_));
              return {};
            },
            [this](Context& context) { return count_gone(context, owner_); }, true};
  }

  // To be told that a mailbox exists is a promise too.
  Register created() {
    return {
        "the highest mailbox",
        [this](Context& context, std::uint32_t value) {
          Account guest(context, guest_.account);
          return tolerate(Errc::exists, create_mailbox(guest, std::string(value, 'x')));
        },
        [this](Context& context) -> Result<std::uint32_t> {
          Account guest(context, guest_.account);
          return static_cast<std::uint32_t>(std::ranges::count(TRY(list_mailboxes(guest)).back().name, 'x'));
        },
        true};
  }

  Register annotation() {
    return {"the annotation",
            [this](Context& context, std::uint32_t value) {
              return set_annotations(context, guest_.account, owner_,
                                     {{"/private/comment", std::string(value, 'x')}});
            },
            [this](Context& context) -> Result<std::uint32_t> {
              return static_cast<std::uint32_t>(
                  TRY(read_annotations(context, guest_.account, owner_))["/private/comment"].size());
            }};
  }

  Result<void> write(Register& it, std::uint32_t value) {
    return cluster_.run_anywhere("write", [&](Context& context) -> Result<void> {
      TRY(it.check(context));
      it.unanswered.insert(value);
      TRY(it.write(context, value));
      it.unanswered.erase(it.acknowledged = value);
      // Right behind an answer is the worst moment for what has not been synced.
      if (world_.strikes("power_cut", 8)) cluster_.host_of(0).power_cut();
      return {};
    });
  }

  Result<void> scrub() {
    return cluster_.run_anywhere("scrub", [](Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}},
                              report);
    });
  }

  Result<void> check_mail(Context& context) {
    std::multiset<std::uint64_t> numbers;
    for (const MailboxRef& ref : {owner_, guest_}) {
      Account account(context, ref.account);
      mail::MailboxView view = TRY(mail::MailboxView::open(context, ref));
      for (const auto& [uid, message] : TRY(view.read(view.uids()))) {
        TRY(std::move(mail::BlobReader::open(context.store(), ref.account, {&message.blob, 1}).front()));
        if (TRY(locate(account, message.blob.id)) != std::vector{mail::Location{ref.id, uid}})
          return violation("the locator misses UID {}", uid);
        const auto label = TRY(describe_blob(context.store(), ref.account, message.blob.id,
                                             message.blob.chunk_count(), message.blob.chunk_bytes));
        if (!label || label->mailbox != ref.id) return violation("the blob of UID {} has no label", uid);
        numbers.insert(message.blob.size / 300);
      }
    }
    if (numbers != std::multiset<std::uint64_t>{1, 2, 3, 4})
      return violation("a moved message is not in exactly one mailbox");
    return {};
  }

  sim::World& world_;
  Cluster& cluster_;
  MailboxRef owner_;
  MailboxRef guest_;
  MailboxRef trash_;
  mail::MailboxId folder_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Sharing>(backend, director);
}

}  // namespace restante::scenarios::sharing_workload
