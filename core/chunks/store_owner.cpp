#include "core/chunks/store_owner.h"

#include <algorithm>
#include <ranges>

#include "core/chunks/control_socket.h"
#include "io/task_group.h"

namespace restante::chunks {
namespace {

using Verb = Command::Verb;

constexpr std::size_t listed_at_once = 4096;
constexpr std::size_t verified_at_once = 256;
constexpr std::size_t read_at_once = 16;

void name(Refusals& list, std::string text) {
  if (++list.count <= Refusals::most_named) list.named.push_back(std::move(text));
}

}  // namespace

StoreOwner::StoreOwner(const Ports& ports, ChunkStore& store, std::string root, const Options& options,
                       peers::Node* node)
    : ports_(ports),
      store_(store),
      root_(std::move(root)),
      node_(node),
      migration_(ports, store, root_, options, node != nullptr ? &node->shed_checks() : nullptr) {}

Result<void> StoreOwner::serve(const std::function<Result<void>()>& body) {
  const auto listener = TRY(ports_.network.listen(control_socket(root_)));
  Result<void> result;
  TaskGroup working;
  TaskGroup helping;
  helping.spawn([&] { migration_.run(); });
  helping.spawn([&] { answer_commands(*listener, ports_.log, std::bind_front(&StoreOwner::execute, this)); });
  if (node_ != nullptr) helping.spawn([&] { node_->run(); });
  helping.spawn([&] {
    if (store_.wait_for_failure()) working.cancel();
  });
  working.spawn([&] { result = body(); });
  working.join();
  helping.cancel_and_join();
  if (const std::optional<Error>& failure = store_.failure()) return fail(Errc::io, failure->message);
  return result;
}

Result<Outcome> StoreOwner::execute(const Command& command) {
  switch (command.verb) {
    case Verb::put: {
      const Chunk chunk{Address::of(command.bytes), command.bytes};
      TRY(store_.put({&chunk, 1}));
      return Outcome{.addresses = {chunk.address}};
    }
    case Verb::get:
      return get(command.address.value_or(Address{}));
    case Verb::remove:
      return remove(command.address.value_or(Address{}));
    case Verb::list: {
      std::vector<Address> page = TRY(store_.page(command.address, listed_at_once));
      return Outcome{.addresses = std::move(page)};
    }
    case Verb::verify:
      return verify(command.address);
    case Verb::status: {
      Status found = TRY(status());
      return Outcome{.status = std::move(found), .progress = migration_.progress()};
    }
    case Verb::hurry:
      migration_.hurry(command.bytes_per_second);
      [[fallthrough]];
    case Verb::progress:
      return Outcome{.progress = migration_.progress()};
  }
  return fail(Errc::unsupported, "the server does not know this command");
}

void StoreOwner::repair(const Address& address, Content& content) {
  if (content || node_ == nullptr ||
      (verdict_of(content) == Verdict::absent && !store_.files().doubts().contains(address)))
    return;
  node_->repair(address);
  if (Content fetched = std::move(store_.get({&address, 1}).front())) content = std::move(fetched);
}

Result<Outcome> StoreOwner::get(const Address& address) {
  Content content = std::move(store_.mend({&address, 1}).front());
  repair(address, content);
  if (failed_with(content, Errc::not_found))
    return fail(Errc::not_found, "there is no chunk " + address.hex());
  if (!content) return std::unexpected(content.error());
  return Outcome{.bytes = std::move(*content)};
}

Result<Outcome> StoreOwner::remove(const Address& address) {
  if (TRY(belongs_to_mail(ports_.disk, root_)))
    return fail(Errc::denied,
                root_ + " is a mail store, which removes its chunks itself once their mail is gone");
  if (node_ != nullptr)
    return fail(Errc::denied, "this node would fetch the chunk again: stop all nodes, and remove it on each");
  TRY(store_.remove({&address, 1}));
  return Outcome{};
}

// Among peers, also those that are in the quarantine: a sound copy may be had for the asking.
Result<std::vector<Address>> StoreOwner::next_to_verify(const std::optional<Address>& after) {
  std::vector<Address> named = TRY(store_.page(after, verified_at_once));
  if (node_ == nullptr) return named;
  const std::set<Address>& doubts = store_.files().doubts();
  const std::ranges::subrange later(after ? doubts.upper_bound(*after) : doubts.begin(), doubts.end());
  std::vector<Address> both;
  std::ranges::set_union(named, later | std::views::take(verified_at_once), std::back_inserter(both));
  both.resize(std::min(both.size(), verified_at_once));
  return both;
}

Result<Outcome> StoreOwner::verify(const std::optional<Address>& after) {
  Outcome outcome;
  outcome.addresses = TRY(next_to_verify(after));
  for (std::span<const Address> rest = outcome.addresses; !rest.empty();) {
    const std::span<const Address> some = rest.first(std::min(rest.size(), read_at_once));
    rest = rest.subspan(some.size());
    const std::vector<Content> contents = store_.get(some);
    for (std::size_t i = 0; i < some.size(); ++i) {
      const bool is_doubted = store_.files().doubts().contains(some[i]);
      if (!is_doubted && (contents[i] || verdict_of(contents[i]) == Verdict::absent)) continue;
      Content mended = std::move(store_.mend(some.subspan(i, 1)).front());
      repair(some[i], mended);
      outcome.flaws.push_back({some[i], contents[i] ? "its file had failed" : contents[i].error().message,
                               mended && !store_.files().doubts().contains(some[i])});
    }
  }
  return outcome;
}

Result<Status> StoreOwner::status() {
  FileStore& files = store_.files();
  TRY(files.load_index());
  const Result<Survey> survey = take_survey(store_);
  const bool has_lmdb = !survey || store_.environments().has_live;
  Status status{.engine = "files",
                .in_files = files.names().size(),
                .refused = files.refusals(),
                .warnings = store_.environments().strays};
  if (has_lmdb) status.engine = store_.is_on_lmdb() || status.in_files == 0 ? "lmdb" : "both";
  status.chunks = status.in_files;
  status.free_bytes = TRY(files.reserve().available());
  if (node_ != nullptr) status.peers = node_->statuses();
  for (const std::string& retired : store_.environments().retired)
    status.warnings.push_back(root_ + "/" + retired + " is retired, and not yet deleted");
  if (!survey) {
    status.lmdb_error = survey.error();
    return status;
  }

  status.only_in_lmdb = survey->uncopied.size();
  for (const SizedChunk& chunk : survey->uncopied)
    status.chunks += files.names().contains(chunk.address) ? 0 : 1;
  status.space_to_add = TRY(migration_.space_to_add(*survey));
  for (const Unusable& record : survey->unusable) name(status.unusable, record.describe());
  for (const Address& address : TRY(store_.damaged())) name(status.damaged, address.hex());
  if (has_lmdb)
    status.lmdb_bytes = ports_.disk.space_of(root_ + "/" + live_environment + "/data.mdb").value_or(0);
  return status;
}

Result<bool> belongs_to_mail(Disk& disk, const std::string& root) {
  return std::ranges::count(TRY(disk.list(root)), "objects", &DirectoryEntry::name) > 0;
}

}  // namespace restante::chunks
