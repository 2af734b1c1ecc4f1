// The bytes of messages go bad behind the servers' backs, and sound records come to hold wrong sums.
// A reader then gets each message whole or an error. One
// scrub names exactly the messages that cannot be read, and has repaired all else for good by the time it
// returns.

#include "core/chunks/address.h"
#include "core/mail/account/registry.h"
#include "core/mail/mailbox/mailbox.h"
#include "core/mail/mailbox/mailbox_view.h"
#include "core/mail/write/copy.h"
#include "core/mail/write/upload.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/audit.h"
#include "scenarios/harness/cluster.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::rot_workload {
namespace {

using mail::Context;

constexpr mail::Uid originals = 6;

class Rot : Pinned {
 public:
  Rot(sim::World& world, Cluster& cluster, const Setup& setup)
      : random_(world.workload()), world_(world), cluster_(cluster), setup_(setup) {}

  Result<void> run() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("set-up", std::bind_front(&Rot::set_up, this)));
    TRY(sleep_for(1min));  // Every payload reaches its file.
    for (auto count = random_.between(1, 3); count > 0; --count) {
      if (!world_.takes_step("damage")) continue;

      TRY(cluster_.run_anywhere("damage", std::bind_front(&Rot::do_damage, this)));
    }
    TRY(cluster_.reboot());
    TRY(cluster_.run_anywhere("read", std::bind_front(&Rot::read_all, this)));
    TRY(scrub(true));
    TRY(scrub(false));
    return cluster_.run_anywhere("audit", [this](Context& context) -> Result<void> {
      TRY(read_all(context));
      return audit_account(context, inbox_.account);
    });
  }

 private:
  Result<void> set_up(Context& context) {
    inbox_ = mail::MailboxRef::inbox_of(TRY(mail::Directory(context).add("kim", "hash")).account);
    std::vector<std::string> sent;
    while (sent.size() < originals) {
      mail::Upload upload(context, {&inbox_, 1});
      upload.write(sent.emplace_back(random_.bytes(200 * random_.between(1, 5))));
      TRY(upload.commit({}, {}).front());
    }
    TRY(copy_messages(context, inbox_, {1, 2, 3}, inbox_));
    messages_ = TRY(TRY(mail::MailboxView::open(context, inbox_)).read(mail::UidSet::from(1)));
    for (mail::Uid uid = 1; uid <= originals; ++uid) texts_[messages_.at(uid).blob.id] = sent[uid - 1];
    return {};
  }

  Result<void> do_damage(Context& context) {
    const mail::Blob& blob = messages_.at(static_cast<mail::Uid>(random_.between(1, originals))).blob;
    TRY(random_.one_in(2) ? spoil_payload(context, blob) : spoil_bookkeeping(context, blob));
    return context.store().sync();
  }

  Result<void> spoil_payload(Context& context, const mail::Blob& blob) {
    if (!spoiled_.insert(blob.id).second) return {};
    const std::uint64_t chunk = random_.below(blob.chunk_count());
    std::string bytes = texts_.at(blob.id).substr(chunk * blob.chunk_bytes, blob.chunk_bytes);
    const std::string address = chunks::Address::of(bytes).hex();
    const bool is_lost = random_.one_in(4);
    if (random_.one_in(2)) {
      char& victim = random_.pick(bytes);
      victim = static_cast<char>(victim ^ 1 << random_.below(8));
    } else {
      bytes = random_.one_in(2) ? bytes.substr(0, random_.below(bytes.size())) : random_.bytes(bytes.size());
    }
    world_.note("damage", "{} chunk {} of blob {}", is_lost ? "loses" : "garbles", chunk, blob.id.hex());
    if (setup_.backend == Backend::embedded && random_.one_in(2)) return spoil_file(address, is_lost, bytes);
    WriteOp op{.object = chunk_object(inbox_.account, blob, chunk), .remove = is_lost};
    if (!is_lost) op.data = bytes;
    TRY(context.store().write_one(op));
    return {};
  }

  Result<void> spoil_file(const std::string& address, bool is_lost, const std::string& bytes) {
    sim::FileSystem& files = cluster_.host_of(0).file_system();
    const std::string path = fmt::format("{}/chunks/{}/{}", setup_.embedded.directory,
                                         address.substr(address.size() - 2), address);
    TRY(files.remove(path));
    if (!is_lost) TRY(files.append(TRY(files.create(path, false)), bytes));
    files.sync_everything();
    return {};
  }

  Result<void> spoil_bookkeeping(Context& context, const mail::Blob& blob) {
    const std::uint64_t kind = random_.below(5);
    world_.note("damage", "spoils {}",
                std::array{"holders", "holders", "counts", "the registry", "the quota"}.at(kind));
    if (kind == 0) {
      return tolerate(Errc::not_found,
                      context.store().write_one(
                          {.object = mail::holder_page(inbox_.account, blob.page), .remove = true}));
    }
    if (kind == 1) {
      // The store refuses that if an earlier harm has taken the page.
      return tolerate(Errc::corrupt,
                      add_holders(context, inbox_.account, std::vector{mail::Holding{blob, random_.next()}}));
    }
    if (kind == 2) {
      return mail::Mailbox(context, inbox_).amend_header([](mail::MailboxHeader& header) -> Result<void> {
        ++header.shards.begin()->second.counts.usage.bytes;
        return {};
      });
    }
    return mail::Account(context, inbox_.account).update([&](mail::AccountEdit& edit) -> Result<void> {
      if (kind == 3) edit.draft.erase(mail::account_key::of(inbox_.id));
      if (kind == 4) ++edit.header.used.messages;
      return {};
    });
  }

  Result<void> read_all(Context& context) {
    for (const auto& [uid, message] : messages_) {
      std::string text;
      auto reader =
          std::move(mail::BlobReader::open(context.store(), inbox_.account, {&message.blob, 1}).front());
      const Result<void> read =
          reader ? reader->read({0, UINT64_MAX},
                                [&](std::string_view bytes) { return !text.append(bytes).empty(); })
                 : std::unexpected(reader.error());
      if (!texts_.at(message.blob.id).starts_with(text)) return violation("UID {} is served damaged", uid);
      if (spoiled_.contains(message.blob.id) != failed_with(read, Errc::corrupt)) {
        return violation("UID {} reads as {}", uid, read ? "sound" : read.error().message);
      }
    }
    return {};
  }

  // With `repairs`, the power is cut right behind its answer.
  Result<void> scrub(bool repairs) {
    std::int64_t named = 0;
    Result<void> verdict = violation("the scrub has not ended");
    server::Maintenance what{.sweeps = true, .sweep = {.partitions = 1}};
    if (repairs && spoiled_.empty() && random_.one_in(2)) what = {.user = "kim"};
    const auto command = [&](Context& context) -> Result<void> {
      std::string left;
      repair::Report report(repairs, [&](const repair::Finding& it) {
        world_.note("scrub", "{} {}: {}", it.repaired ? "repairs" : "leaves", it.kind, it.detail);
        if (it.kind == "damaged_message") ++named;
        if (!it.repaired && it.kind != "damaged_message" && it.kind != "missing_chunk") left = it.kind;
      });
      TRY(server::maintain(context, what, report));
      verdict = left.empty() ? Result<void>() : violation("{} is left after a repair", left);
      if (repairs) cluster_.host_of(0).power_cut();
      return {};
    };
    TRY(tolerate(Errc::outcome_unknown, cluster_.run_command(cluster_.host_of(0), "scrub", command)));
    TRY(verdict);
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("count", [&](Context& context) -> Result<void> {
      const std::int64_t damaged = TRY(count_damaged(context));
      return named == damaged ? Result<void>()
                              : violation("the scrub names {} of {} damaged messages", named, damaged);
    });
  }

  // After a loss, a holder that no message has is filed in Recovered as one more copy.
  Result<std::int64_t> count_damaged(Context& context) const {
    const auto is_spoiled = [this](const auto& it) { return spoiled_.contains(it.second.blob.id); };
    const std::int64_t damaged = std::ranges::count_if(messages_, is_spoiled);
    mail::Account account(context, inbox_.account);
    const Result<mail::MailboxRef> recovered = find_mailbox(account, "Recovered");
    if (failed_with(recovered, Errc::not_found)) return damaged;
    mail::MailboxView view = TRY(mail::MailboxView::open(context, TRY(recovered)));
    return damaged + std::ranges::count_if(TRY(view.read(view.uids())), is_spoiled);
  }

  Random& random_;
  sim::World& world_;
  Cluster& cluster_;
  const Setup& setup_;
  mail::MailboxRef inbox_;
  mail::Messages messages_;
  std::map<mail::BlobId, std::string> texts_;
  std::set<mail::BlobId> spoiled_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  const Setup setup = Setup::draw(backend, world.workload());
  return Cluster::with(director, setup, nullptr,
                       [&](Cluster& cluster) { return Rot(world, cluster, setup).run(); });
}

}  // namespace restante::scenarios::rot_workload
