// Mail comes, moves and goes while the servers index it, an operator updates, rebuilds and sweeps, the index
// is damaged, and the nemesis strikes. Every answer to a search is judged by a plain look at the messages.

#include <fmt/format.h>

#include "core/index/commit_protocol.h"
#include "core/mail/account/directory.h"
#include "core/mail/account/registry.h"
#include "core/search/coverage.h"
#include "core/search/indexer.h"
#include "core/search/substrings.h"
#include "core/server/maintenance.h"
#include "io/text.h"
#include "scenarios/checks/audit.h"
#include "scenarios/clients/imap_client.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/harness/script_state.h"
#include "scenarios/scenario.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::searches_workload {
namespace {

constexpr int rounds = 8;
constexpr std::array mailboxes = {"INBOX", "INBOX", "Other"};

// So few letters that most texts are in some messages and not in others.
std::string draw_text(Random& random, std::uint64_t length) {
  constexpr std::string_view characters = "aabbcc .";
  std::string text(1, 'a');
  while (text.size() < length) text += random.pick(characters);
  return text + characters[random.below(6)];
}

struct Query {
  static Query draw(Random& random, int depth) {
    if (depth > 0 && random.one_in(2)) {
      const Query one = draw(random, depth - 1);
      const Query other = draw(random, depth - 1);
      if (random.one_in(3)) return {"NOT " + one.keys, [=](auto letter) { return !one.matches(letter); }};
      if (random.one_in(2))
        return {"OR " + one.keys + ' ' + other.keys,
                [=](auto letter) { return one.matches(letter) || other.matches(letter); }};
      return {'(' + one.keys + ' ' + other.keys + ')',
              [=](auto letter) { return one.matches(letter) && other.matches(letter); }};
    }
    const std::string text = draw_text(random, random.between(1, 4));
    const std::size_t scope = random.below(3);
    return {fmt::format("{} {:?}", std::array{"SUBJECT", "BODY", "TEXT"}.at(scope), text),
            [=](std::string_view letter) {
              const std::size_t body = letter.find("\r\n\r\n");
              const std::string_view subject = letter.substr(9, body - 9);
              if (scope == 0) return subject.contains(text) || collapse_spaces(subject).contains(text);
              return letter.substr(scope == 1 ? body : 0).contains(text);
            }};
  }

  std::string keys;
  std::function<bool(std::string_view letter)> matches;
};

class Searches : Pinned {
 public:
  static constexpr bool indexes = true;

  Searches(sim::World& world, Cluster& cluster, Network& network)
      : world_(world),
        random_(world.workload()),
        cluster_(cluster),
        network_(network),
        damages_(random_.one_in(3)) {}

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    return cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      const std::string hash = TRY(hash_password(password, cheap_hash, context.ports().random));
      account_ = TRY(mail::Directory(context).add("kim", hash)).account;
      return {};
    });
  }

  Result<void> run(Nemesis& nemesis) {
    const std::array parts{&Searches::append,       &Searches::rearrange, &Searches::search,
                           &Searches::look_up_late, &Searches::operate,   &Searches::operate};
    in_parallel(parts.size(), [&](std::size_t own) {
      for (int round = 0; round < rounds; ++round) {
        if (!takes_step(world_, "part", own)) continue;

        (void)report_violation(world_, (this->*parts.at(own))());
        (void)sleep_for(1ms * draw_magnitude(random_, 8));
      }
    });
    nemesis.stop_faults();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    // Past every due time, however far the clocks have been set back since.
    for (std::size_t server = 0; server < cluster_.size(); ++server)
      cluster_.host_of(server).step_wall_clock(24h * 30);
    if (!damages_) TRY(check_background_work());
    // A sweep that was interrupted knows only what it had listed by then.
    for (int round = 0; round < 3; ++round) TRY(as_operator("scrub", scrub));
    // In peace and with no rebuild to end them, loans last and pile up.
    for (int round = 0; round < 4; ++round) {
      if (round > 0) (void)report_violation(world_, rearrange());
      TRY(search_in("INBOX"));
      TRY(as_operator("update", [](search::Service& service, mail::Account& account) -> Result<void> {
        TRY(complete_index(service, account, search::Task::update));
        TRY(check_index(service, account.id()));
        return check_documents(service, account);
      }));
      (void)report_violation(world_, search());
    }
    TRY(sleep_for(1min));
    if (random_.one_in(2))
      TRY(as_operator(
          "purge", [](search::Service& service, auto&) { return server::purge(service.context(), "kim"); }));
    return as_operator("audit", [](search::Service& service, mail::Account& account) {
      return audit_account(service.context(), account.id());
    });
  }

 private:
  using Command = std::function<Result<void>(search::Service&, mail::Account&)>;

  Result<void> as_operator(const std::string& name, const Command& command) {
    return cluster_.run_anywhere(name, [&](mail::Context& context) {
      search::Service service(context, cluster_.setup().search);
      mail::Account account(context, account_);
      return command(service, account);
    });
  }

  Result<std::unique_ptr<ImapClient>> connect() {
    return ImapClient::connect(network_, *cluster_.endpoints(random_.below(cluster_.size())).imap, "kim",
                               password);
  }

  Result<void> append() {
    std::string command = fmt::format("APPEND {}", random_.pick(mailboxes));
    for (auto left = draw_magnitude(random_, 3); left > 0; --left) {
      const std::string subject = draw_text(random_, random_.below(12));
      const std::string letter = fmt::format("Subject: {}\r\n\r\n{}\r\n", subject,
                                             draw_text(random_, 4 * draw_magnitude(random_, 6)));
      command += fmt::format(" {{{}+}}\r\n{}", letter.size(), letter);
    }
    return TRY(connect())->run(command);
  }

  Result<void> rearrange() {
    const auto client = TRY(connect());
    TRY(tolerate(Errc::exists, client->run("CREATE Other")));
    if (random_.one_in(8)) return client->run("DELETE Other");
    TRY(client->select(random_.pick(mailboxes)));
    const std::uint64_t first = draw_magnitude(random_, 4);
    const std::string uids = fmt::format("{}:{}", first, first + random_.below(4));
    const char* verb = random_.one_in(2) ? "COPY" : "MOVE";
    if (!random_.one_in(3))
      return client->run(fmt::format("UID {} {} {}", verb, uids, random_.one_in(2) ? "INBOX" : "Other"));
    TRY(client->run("UID STORE " + uids + " +FLAGS \\Deleted"));
    return client->run("EXPUNGE");
  }

  Result<void> search() { return search_in(random_.pick(mailboxes)); }

  Result<void> search_in(const char* mailbox) {
    const auto client = TRY(connect());
    TRY(client->select(mailbox));
    const Query query = Query::draw(random_, 2);
    const auto before = TRY(client->fetch_all());
    std::string hits;
    for (const ImapClient::Line& line : TRY(client->execute("UID SEARCH " + query.keys))) {
      if (line.text.starts_with("* SEARCH")) hits = line.text + ' ';
    }
    const auto after = TRY(client->fetch_all());
    for (const auto& [uid, fetched] : before) {
      const bool is_hit = hits.contains(fmt::format(" {} ", uid));
      if (is_hit != query.matches(fetched.bytes) && (is_hit || after.contains(uid)))
        return violation("{} is wrong about UID {}, {:?}", query.keys, uid, fetched.bytes);
    }
    return {};
  }

  // With a view that has grown old, so that the index can be ahead of it.
  Result<void> look_up_late() {
    const search::TextKey key{.text = to_upper(draw_text(random_, 2))};
    return as_operator("look-up", [&](search::Service& service, auto&) -> Result<void> {
      mail::MailboxView view =
          TRY(mail::MailboxView::open(service.context(), mail::MailboxRef::inbox_of(account_)));
      search::Scan scan({});
      scan.add(key);
      std::map<mail::Uid, bool> truth;
      TRY(search::for_each_blob(service.context().store(), view, view.uids(),
                                [&](mail::Uid uid, Result<mail::BlobReader>& blob) {
                                  if (blob && scan.look_through(*blob)) truth[uid] = scan.has_found(0);
                                  return true;
                                }));
      TRY(sleep_for(200ms));
      const search::Verdict verdict = TRY(look_up(service, {&view, view.uids()}, {&key, 1})).front();
      for (const auto& [uid, is_hit] : truth) {
        if (verdict.on(uid) == !is_hit)
          return violation("the index is wrong about {} in UID {}", key.text, uid);
      }
      return {};
    });
  }

  Result<void> operate() {
    if (random_.one_in(3)) return as_operator("scrub", scrub);
    if (damages_ && random_.one_in(3)) return as_operator("damage", std::bind_front(&Searches::damage, this));
    const search::Task task = random_.one_in(2) ? search::Task::rebuild : search::Task::mend;
    return as_operator("index", [&](search::Service& service, mail::Account& account) {
      Result<void> done = complete_index(service, account, task);
      return damages_ && failed_with(done, Errc::corrupt) ? fail(Errc::unavailable) : done;
    });
  }

  static Result<void> scrub(search::Service& service, mail::Account& /*account*/) {
    repair::Report report(true, [](const repair::Finding&) {});
    return server::maintain(
        service.context(),
        {.sweeps = true, .scrub = {.grace = 0s}, .sweep = {.partitions = 1}, .search = service.options()},
        report);
  }

  Result<void> damage(search::Service& service, mail::Account& account) {
    const std::vector<ObjectId> objects = TRY(service.storage_of(account.id()).objects());
    WriteOp op{.object = random_.pick(objects), .guards = {Guard::exists()}};
    ObjectStore& store = service.context().store();
    std::string bytes = TRY(store.read_one({.object = op.object, .data = {0, 1U << 22}})).data;
    op.remove = bytes.empty() || random_.one_in(2);
    if (!op.remove) {
      random_.pick(bytes) ^= 1;
      op.data = std::move(bytes);
    }
    TRY(store.write_one(op));
    return {};
  }

  // No command helps here: a search finds mail that is not indexed, and the servers do the rest.
  Result<void> check_background_work() {
    const auto client = TRY(connect());
    TRY(client->append("INBOX", "Subject: last\r\n\r\n"));
    TRY(client->select("INBOX"));
    TRY(client->run("SEARCH BODY a"));
    TRY(sleep_for(3h));
    TRY(as_operator("check", [](search::Service& service, mail::Account& account) -> Result<void> {
      mail::MailboxView view =
          TRY(mail::MailboxView::open(service.context(), mail::MailboxRef::inbox_of(account.id())));
      const search::Range all{&view, view.uids()};
      const search::Held held = TRY(consult(service, {&all, 1}, [](auto&, auto&) { return Result<void>(); }));
      if (held.in(view.ref().id) != view.uids()) return violation("the servers have not indexed INBOX");
      return {};
    }));
    TRY(sleep_for(
        24h));  // A cleaner may just have completed a move, whose original the index has a day to forget.
    return as_operator("check", [](search::Service& service, mail::Account&) -> Result<void> {
      if (!TRY(service.queue().due(WallTime::max(), 1)).empty())
        return violation("work is left in the due queue");
      return {};
    });
  }

  // One for each message, but a copy may have borrowed that of its original.
  static Result<void> check_documents(search::Service& service, mail::Account& account) {
    index::ObjectStorage storage = service.storage_of(account.id());
    const index::Commit commit = TRY(open_latest(storage)).value();
    std::uint64_t documents = 0;
    for (const index::Segment& segment : commit.segments) documents += segment.live();
    search::Coverage coverage = TRY(search::Coverage::of(commit));
    std::set<std::pair<mail::MailboxId, mail::Uid>> needed;
    for (const mail::MailboxEntry& entry : TRY(list_mailboxes(account))) {
      const mail::MailboxView view =
          TRY(mail::MailboxView::open(service.context(), {account.id(), entry.id}));
      for (const mail::Uid uid : view.uids().list()) {
        const auto lent = coverage.mailboxes[entry.id].loans.find(uid);
        needed.emplace(lent ? lent->mailbox : entry.id, lent ? lent->uid : uid);
      }
    }
    if (documents != needed.size() || commit.pending)
      return violation("the index has {} documents and needs {}, or a rebuild is left", documents,
                       needed.size());
    return {};
  }

  sim::World& world_;
  Random& random_;
  Cluster& cluster_;
  Network& network_;
  bool damages_;
  mail::AccountId account_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  return direct_under_nemesis<Searches>(backend, director, director.ports().network);
}

}  // namespace restante::scenarios::searches_workload
