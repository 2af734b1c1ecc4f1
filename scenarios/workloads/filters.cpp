// MTAs deliver to a user, and try again until they have an answer. Meanwhile the user replaces their script,
// renames a mailbox that it names, and fetches mail by POP3. A scrub with no grace repairs, the relay has its
// moods and the nemesis strikes.

#include "core/jobs/submissions/submissions.h"
#include "core/mail/account/registry.h"
#include "core/server/maintenance.h"
#include "scenarios/checks/filtered_mail.h"
#include "scenarios/checks/mail_reading.h"
#include "scenarios/clients/line_client.h"
#include "scenarios/clients/lmtp_client.h"
#include "scenarios/fakes/simulated_relay.h"
#include "scenarios/harness/nemesis.h"
#include "scenarios/workloads/workloads.h"
#include "sim/host.h"

namespace restante::scenarios::filters_workload {
namespace {

namespace held = jobs::submissions;
using Rule = FilteredLetter::Rule;

constexpr std::uint32_t rounds = 4;
constexpr Duration poll = 30min;
constexpr const char* secret = "secret";

class Filters : Pinned {
 public:
  Filters(sim::Process& director, Cluster& cluster)
      : world_(director.world()),
        random_(world_.workload()),
        network_(director.ports().network),
        cluster_(cluster),
        relay_(director, random_.one_in(3) ? 0 : 4ULL << random_.below(3),
               std::bind_front(&Filters::witness, this)),
        drops_duplicates_(random_.one_in(2)) {}

  SimulatedRelay& relay() { return relay_; }

  Result<void> set_up() {
    TRY(cluster_.wait_until_ready());
    TRY(cluster_.run_anywhere("user-add", [this](mail::Context& context) -> Result<void> {
      account_ = TRY(mail::Directory(context).add("kim", fmt::format("{{PLAIN}}{}", secret))).account;
      mail::Account account(context, account_);
      mailboxes_["INBOX"] = mail::MailboxRef::inbox_of(account_);
      for (const char* name : {"A", "B", "Lists"}) mailboxes_[name] = TRY(create_mailbox(account, name));
      return {};
    }));
    return random_.one_in(3) ? Result<void>() : replace_script();
  }

  Result<void> run(Nemesis& nemesis) {
    using Part = Result<void> (Filters::*)();
    const std::array<Part, 7> parts{&Filters::send_next,      &Filters::send_next,   &Filters::send_next,
                                    &Filters::replace_script, &Filters::rename_list, &Filters::fetch,
                                    &Filters::scrub};
    in_parallel(parts.size(), [&](std::size_t part) {
      for (std::uint32_t round = 0; round < rounds; ++round) {
        if (!takes_step(world_, "part", part)) continue;
        (void)sleep_for(1ms * draw_magnitude(random_, 8));
        if (!report_violation(world_, (this->*parts.at(part))())) (void)sleep_for(50ms);
      }
    });
    nemesis.stop_faults();
    relay_.calm_down();
    TRY(cluster_.reboot());
    TRY(sleep_for(3h));  // Every write that is still under way lands.
    for (const auto& [letter, it] : sent_) {
      if (!send(letter, 8)) return violation("letter {} is put off without faults", letter);
    }
    if (drops_duplicates_) TRY(send_duplicate());
    for (std::uint32_t round = 0; round < cluster_.setup().submissions.attempts + 2; ++round)
      TRY(skip_a_day());
    TRY(scrub());
    return cluster_.run_anywhere("judge", std::bind_front(&Filters::judge, this));
  }

 private:
  const server::Endpoints& any_server() { return cluster_.endpoints(world_.chance().below(cluster_.size())); }

  Result<void> send_next() {
    const std::uint64_t letter = letters_.write();
    sent_[letter] = {.rule = static_cast<Rule>(random_.below(6)),
                     .sender = random_.one_in(2) ? "" : fmt::format("sender{}@far.example", letter / 4),
                     .outdated = replaced_,
                     .had_list = has_list_};
    return send(letter, 3);
  }

  Result<void> send(std::uint64_t letter, int tries) {
    FilteredLetter& it = sent_.at(letter);
    for (; it.answer == 0 && tries > 0; --tries) {
      if (it.attempts++ > 0) TRY(sleep_for(1ms * draw_magnitude(random_, 9)));
      const auto client = LmtpClient::connect(network_, any_server().lmtp.value());
      if (!client) continue;
      const auto answered = [&](std::size_t, unsigned code) { it.answer = code / 100 == 4 ? 0 : code; };
      (void)report_violation(world_, (*client)->send(std::array<std::string, 1>{"kim@example.net"},
                                                     it.fields(letter) + letters_.text(letter),
                                                     LmtpClient::Transfer::data, answered, it.sender));
    }
    return it.answer != 0 ? Result<void>() : fail(Errc::unavailable);
  }

  // The second is no retry, so the judge allows it no copy.
  Result<void> send_duplicate() {
    if (version_ == 0) return {};
    const std::uint64_t letter = letters_.write();
    FilteredLetter& it = sent_[letter] = {.outdated = replaced_};
    TRY(send(letter, 8));
    const std::uint32_t attempts = it.attempts;
    TRY(cluster_.reboot());
    it.answer = 0;
    TRY(send(letter, 8));
    it.attempts = attempts;
    return {};
  }

  // One that got no answer may land at any time, so it never counts as replaced.
  Result<void> replace_script() {
    const auto client = TRY(LineClient::sieve(network_, any_server().sieve.value(), "kim", secret));
    const std::string text = FilteredLetter::script(++versions_, drops_duplicates_);
    TRY(client->ask(fmt::format("PUTSCRIPT \"main\" {{{}+}}\r\n{}", text.size(), text)));
    if (version_ == 0) TRY(client->ask(R"(SETACTIVE "main")"));
    replaced_.insert(std::exchange(version_, versions_));
    return {};
  }

  Result<void> rename_list() {
    has_list_.reset();
    for (auto& [letter, it] : sent_) {
      if (it.answer == 0) it.had_list.reset();
    }
    bool is_listed = false;
    TRY(cluster_.run_anywhere("rename", [&](mail::Context& context) -> Result<void> {
      mail::Account account(context, account_);
      const std::string name = TRY(account.read_entry(mailboxes_.at("Lists").id)).name;
      is_listed = name != "Lists";
      return rename_mailbox(account, name, is_listed ? "Lists" : "Away");
    }));
    has_list_ = is_listed;
    return {};
  }

  Result<void> fetch() {
    const auto client = TRY(LineClient::pop3(network_, any_server().pop3.value(), "kim", secret));
    const std::string listing = TRY(client->ask_for_lines("UIDL"));
    std::set<mail::Uid> deleted;
    for (std::string_view rest = listing; !rest.empty();) {
      std::string_view line = take_until(rest, '\n');
      const std::string number(take_until(line, ' '));
      const mail::Uid uid = parse_number<mail::Uid>(line.substr(0, 8), 16).value_or(0);
      if (removed_.contains(uid)) return violation("POP3 lists a message that it has deleted");
      const Result<std::string> text = client->ask_for_lines("RETR " + number);
      if (failed_with(text, Errc::refused) && doomed_.contains(uid)) continue;
      if (failed_with(text, Errc::refused))
        return violation("POP3 does not give a message that nobody has deleted");
      const std::uint64_t letter = TRY(letters_.identify(TRY(text)));
      if (fetched_.try_emplace(uid, letter).first->second != letter)
        return violation("a UIDL stands for two letters");
      if (random_.one_in(2)) continue;
      TRY(client->ask("DELE " + number));
      deleted.insert(uid);
    }
    if (random_.one_in(3)) return {};
    doomed_.insert(deleted.begin(), deleted.end());
    TRY(client->ask("QUIT"));
    removed_.merge(deleted);
    return {};
  }

  Result<void> scrub() {
    return cluster_.run_anywhere("scrub", [](mail::Context& context) {
      repair::Report report(true, [](const repair::Finding&) {});
      return server::maintain(context, {.scrub = {.grace = 0s}}, report);
    });
  }

  Result<void> skip_a_day() {
    const std::size_t hosts = cluster_.setup().backend == Backend::rados ? cluster_.size() : 1;
    for (std::size_t host = 0; host < hosts; ++host) cluster_.host_of(host).step_wall_clock(24h);
    return sleep_for(poll + 1min);
  }

  Result<void> witness(const SimulatedRelay::Mail& mail) {
    if (mail.is_put_off || mail.recipients.empty()) return {};
    if (!relayed_.insert(*mail.recipients.begin()).second)
      return violation("{} gets a second mail", *mail.recipients.begin());
    if (mail.message.contains("\r\nAuto-Submitted: auto-replied\r\n")) return {};
    FilteredLetter& it = sent_.at(TRY(letters_.identify(mail.message)));
    it.is_relayed = it.is_relayed || mail.is_accepted;
    return {};
  }

  Result<void> find_copies(mail::Context& context) {
    for (const auto& [name, mailbox] : mailboxes_) {
      const HeldLetters found = TRY(read_letters(context, mailbox, letters_));
      for (const auto& [uid, it] : found.messages) {
        sent_.at(it.letter).copies.push_back({name, it.flags});
        if (name != "INBOX") continue;
        if (removed_.contains(uid)) return violation("letter {} outlasts its deletion by POP3", it.letter);
        fetched_.erase(uid);
      }
    }
    for (const auto& [uid, letter] : fetched_) {
      if (!doomed_.contains(uid)) return violation("letter {} is deleted without a QUIT", letter);
      sent_.at(letter).copies.push_back({"INBOX"});
    }
    return {};
  }

  Result<void> judge(mail::Context& context) {
    TRY(find_copies(context));
    std::map<std::string, std::uint32_t> queued;  // By recipient.
    TRY(held::list(context, account_,
                   [&](const held::Submission& it) { ++queued[it.recipients.front().address]; }));
    for (auto& [letter, it] : sent_) {
      for (std::uint32_t version = 1; version <= versions_; ++version) {
        if (const std::uint32_t count = queued[FilteredLetter::redirect_address(letter, version)])
          it.redirects[version] = count;
      }
      TRY(it.judge(letter));
      const bool is_owed = !it.sender.empty() && it.outdated.contains(0) && it.rule != Rule::reject;
      if (queued[it.sender] > 1 || (is_owed && queued[it.sender] == 0))
        return violation("the sender of letter {} gets {} replies", letter, queued[it.sender]);
    }
    return {};
  }

  sim::World& world_;
  Random& random_;
  Network& network_;
  Cluster& cluster_;
  SimulatedRelay relay_;
  bool drops_duplicates_;
  mail::AccountId account_;
  std::map<std::string, mail::MailboxRef> mailboxes_;  // By their first names.
  std::optional<bool> has_list_ = true;
  std::uint32_t versions_ = 0;
  std::uint32_t version_ = 0;  // The last that is known to have been active.
  std::set<std::uint32_t> replaced_;
  Letters letters_;
  std::map<std::uint64_t, FilteredLetter> sent_;
  std::set<std::string> relayed_;  // Recipients.
  // In the INBOX: what POP3 has given, what a QUIT was sent for, and what it was answered for.
  std::map<mail::Uid, std::uint64_t> fetched_;
  std::set<mail::Uid> doomed_;
  std::set<mail::Uid> removed_;
};

}  // namespace

Result<void> direct(Backend backend, sim::Process& director) {
  sim::World& world = director.world();
  Random& random = world.workload();
  const auto listener = TRY(director.ports().network.listen({director.host().name(), 25}));
  Setup setup = Setup::draw(backend, random);
  setup.has_pop3_and_sieve = true;
  setup.limits.poll = poll;
  setup.submissions = {.relay = {.address = listener->endpoint(), .security = held::Security::none},
                       .attempts = static_cast<std::uint32_t>(random.between(1, 3)),
                       .first_retry = 1ms * draw_magnitude(random, 12),
                       .retention = 24h * 1000,
                       .poll = poll};
  if (random.one_in(2)) setup.submissions.draft_grace = 10ms * draw_magnitude(random, 6);
  std::optional<Nemesis> nemesis;
  const auto attach = [&](sim::Process& started) { nemesis ? nemesis->attach(started) : void(); };
  return Cluster::with(director, setup, attach, [&](Cluster& cluster) {
    Filters scenario(director, cluster);
    return with_tasks([&](TaskGroup& tasks) -> Result<void> {
      tasks.spawn([&] { scenario.relay().serve(*listener); });
      TRY(scenario.set_up());
      return scenario.run(nemesis.emplace(world));
    });
  });
}

}  // namespace restante::scenarios::filters_workload
