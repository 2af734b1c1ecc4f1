#include "tools/restante/commands/chunks.h"

#include <fmt/format.h>
#include <sysexits.h>
#include <unistd.h>

#include <cstdio>

#include "core/chunks/access.h"
#include "io/counted.h"
#include "io/text.h"
#include "real/machine.h"
#include "real/signals.h"
#include "tools/restante/commands/commands.h"
#include "tools/restante/commands/json.h"
#include "tools/restante/store/store.h"

namespace restante::program {
namespace {

using chunks::Address;
using chunks::Control;
using chunks::Outcome;
using chunks::Purpose;
using Verb = chunks::Command::Verb;

// A command prints what a server would log.
class NoLog final : public Log {
  void write(Level /*level*/, std::string_view /*event*/, Fields /*fields*/) override {}
};

chunks::Options options_of(const Settings& settings) {
  return {settings.embedded.engine, settings.embedded.reserve_bytes, settings.embedded.migration};
}

Result<void> with_chunks(const Settings& settings, Purpose purpose,
                         const std::function<Result<void>(const Control&)>& body) {
  const std::string& root = settings.embedded.directory;
  TRY(become_owner_of(root));
  TRY(with_ports([&](const Ports& machine) {
    NoLog log;
    const Ports ports{machine.clock, machine.random, machine.disk, machine.network, machine.programs, log};
    return with_control(ports, root, options_of(settings), purpose, body);
  }));
  if (!std::cout.flush()) return real::system_failure("standard output");
  return {};
}

Result<Address> parse_address(const std::string& text) {
  if (const auto address = Address::from_hex(to_lower(collapse_spaces(text)))) return *address;
  return fail(Errc::invalid, fmt::format("{:?} is no address: those have 64 hex digits", text));
}

Result<std::string> read_chunk_file(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == "-" ? ::fdopen(::dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return real::system_failure(path);
  std::string bytes(chunks::max_chunk_bytes + 1, '\0');
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (std::ferror(file.get()) != 0) return real::system_failure(path);
  if (bytes.size() > chunks::max_chunk_bytes)
    return fail(Errc::too_large, path + ": a chunk holds at most 4 MiB");
  return bytes;
}

Result<void> for_each_page(const Control& control, Verb verb,
                           const std::function<void(const Outcome&)>& take) {
  for (std::optional<Address> after;;) {
    const Outcome page = TRY(control({.verb = verb, .address = after}));
    if (page.addresses.empty()) return {};
    take(page);
    after = page.addresses.back();
  }
}

nlohmann::json to_json(const chunks::Refusals& list) {
  return {{"count", list.count}, {"named", list.named}};
}

void print_named(std::string_view label, const chunks::Refusals& list) {
  for (const std::string& name : list.named) std::cout << fmt::format("{}: {}\n", label, name);
  if (list.count > list.named.size())
    std::cout << fmt::format("{}: {} more\n", label, list.count - list.named.size());
}

void print_status(const chunks::Status& status, const chunks::Progress& progress) {
  std::cout << fmt::format("engine: {}\nchunks: {}\n", status.engine, status.chunks);
  if (status.engine != "files" && !status.lmdb_error) {
    std::cout << fmt::format("in files: {}\nonly in LMDB: {}\nLMDB takes: {} bytes\nmigration: {}\n",
                             status.in_files, status.only_in_lmdb, status.lmdb_bytes,
                             name_of(progress.phase));
  }
  if (progress.obstacle) std::cout << fmt::format("obstacle: {}\n", progress.obstacle->message);
  std::cout << fmt::format("free: {} bytes\n", status.free_bytes);
  if (status.space_to_add > 0)
    std::cout << fmt::format("space to add: {}\n", counted(status.space_to_add, "byte"));
  print_named("damaged", status.damaged);
  print_named("unusable", status.unusable);
  print_named("refused", status.refused);
  for (const std::string& warning : status.warnings) std::cout << fmt::format("warning: {}\n", warning);
  for (const chunks::peers::PeerStatus& peer : status.peers) {
    std::cout << fmt::format("peer: {} {}, commits to {}", peer.name,
                             peer.is_witness ? "is a witness" : "is no witness",
                             counted(peer.committed_chunks, "chunk"));
    for (const auto& [finding, count] : peer.findings) std::cout << fmt::format(", {}={}", finding, count);
    std::cout << (peer.trouble.empty() ? "" : "; ") << peer.trouble << '\n';
  }
}

void print_status_as_json(const chunks::Status& status, const chunks::Progress& progress) {
  nlohmann::json peers = nlohmann::json::array();
  for (const chunks::peers::PeerStatus& peer : status.peers) {
    peers.push_back({{"name", peer.name},
                     {"witness", peer.is_witness},
                     {"committed_chunks", peer.committed_chunks},
                     {"findings", peer.findings},
                     {"trouble", peer.trouble}});
  }
  print_json({{"engine", status.engine},
              {"chunks", status.chunks},
              {"in_files", status.in_files},
              {"only_in_lmdb", status.only_in_lmdb},
              {"lmdb_bytes", status.lmdb_bytes},
              {"free_bytes", status.free_bytes},
              {"space_to_add", status.space_to_add},
              {"migration", name_of(progress.phase)},
              {"obstacle", progress.obstacle.value_or(Error{}).message},
              {"damaged", to_json(status.damaged)},
              {"unusable", to_json(status.unusable)},
              {"refused", to_json(status.refused)},
              {"warnings", status.warnings},
              {"peers", peers}});
}

void print_migration(const chunks::Progress& progress, const std::string& root) {
  print_named("unusable", {progress.unusable_count, progress.unusable});
  if (progress.obstacle) return;
  if (progress.unusable_count > 0)
    std::cout << fmt::format("{} kept in {}/chunks.quarantine\n",
                             counted(progress.unusable_count, "unusable record is", "unusable records are"),
                             root);
  std::cout << fmt::format("{} came back from LMDB; {} of {} {} copied into files\n",
                           counted(progress.bytes_returned, "byte"), counted(progress.chunks_copied, "chunk"),
                           counted(progress.bytes_copied, "byte"),
                           progress.chunks_copied == 1 ? "was" : "were");
}

}  // namespace

// The first file is read before the store is opened, so that a mistake creates none.
int put_chunks(const Settings& settings, const std::vector<std::string>& files) {
  Result<std::string> bytes = read_chunk_file(files.front());
  if (!bytes)
    return failed_with(bytes, Errc::invalid) ? complain(bytes.error(), EX_NOINPUT)
                                             : exit_status(std::unexpected(bytes.error()));
  return exit_status(with_chunks(settings, Purpose::add, [&](const Control& control) -> Result<void> {
    for (const std::string& file : files) {
      if (&file != &files.front()) bytes = offload([&] { return read_chunk_file(file); });
      std::string chunk = TRY(bytes);
      const Outcome stored = TRY(control({.verb = Verb::put, .bytes = std::move(chunk)}));
      std::cout << stored.addresses.at(0).hex() << '\n' << std::flush;
    }
    return {};
  }));
}

int get_chunk(const Settings& settings, const std::string& address) {
  const Result<Address> parsed = parse_address(address);
  if (!parsed) return complain(parsed.error(), EX_USAGE);
  std::string bytes;
  const int status =
      exit_status(with_chunks(settings, Purpose::look, [&](const Control& control) -> Result<void> {
        bytes = TRY(control({.verb = Verb::get, .address = *parsed})).bytes;
        return {};
      }));
  // Only now, since whoever reads this may want the store too.
  return std::cout << bytes << std::flush ? status : exit_status(real::system_failure("standard output"));
}

int remove_chunks(const Settings& settings, const std::vector<std::string>& addresses) {
  for (const std::string& address : addresses) {
    if (const Result<Address> parsed = parse_address(address); !parsed)
      return complain(parsed.error(), EX_USAGE);
  }
  return exit_status(with_chunks(settings, Purpose::look, [&](const Control& control) -> Result<void> {
    for (const std::string& address : addresses)
      TRY(control({.verb = Verb::remove, .address = *parse_address(address)}));
    return {};
  }));
}

int list_chunks(const Settings& settings, bool as_json) {
  std::vector<Address> all;
  const Result<void> listed = with_chunks(settings, Purpose::look, [&](const Control& control) {
    return for_each_page(control, Verb::list, [&](const Outcome& page) {
      all.insert(all.end(), page.addresses.begin(), page.addresses.end());
    });
  });
  if (!listed) return exit_status(listed);
  // Only now, as for `get`.
  if (as_json) std::cout << '[';
  for (const Address& address : all) {
    std::cout << (as_json ? fmt::format("{}\n  {:?}", &address == all.data() ? "" : ",", address.hex())
                          : address.hex() + "\n");
  }
  if (as_json) std::cout << "\n]\n";
  return std::cout.flush() ? EX_OK : exit_status(real::system_failure("standard output"));
}

int verify_chunks(const Settings& settings, bool as_json) {
  std::uint64_t checked = 0;
  std::uint64_t unrepaired = 0;
  nlohmann::json flaws = nlohmann::json::array();
  chunks::Status status;
  const Result<void> done = with_chunks(settings, Purpose::look, [&](const Control& control) -> Result<void> {
    TRY(for_each_page(control, Verb::verify, [&](const Outcome& page) {
      show_progress(page.flaws.empty() ? counted(checked, "chunk") : "");
      checked += page.addresses.size();
      for (const auto& [address, detail, is_repaired] : page.flaws) {
        unrepaired += is_repaired ? 0 : 1;
        flaws.push_back({{"address", address.hex()}, {"detail", detail}, {"repaired", is_repaired}});
        if (!as_json)
          std::cout << fmt::format("{} {} {:?}\n", is_repaired ? "repaired" : "wrong", address.hex(), detail);
      }
    }));
    status = TRY(control({.verb = Verb::status})).status;
    return {};
  });
  show_progress("");
  if (!done) return exit_status(done);
  if (as_json) {
    print_json({{"checked", checked},
                {"flaws", flaws},
                {"damaged", to_json(status.damaged)},
                {"unusable", to_json(status.unusable)},
                {"refused", to_json(status.refused)}});
  } else {
    print_named("damaged", status.damaged);
    print_named("unusable", status.unusable);
    print_named("refused", status.refused);
    std::cout << fmt::format("{} checked, {} damaged, {}\n", counted(checked, "chunk"), status.damaged.count,
                             counted(status.unusable.count, "unusable record"));
  }
  return unrepaired + status.damaged.count + status.unusable.count > 0 ? EX_DATAERR : EX_OK;
}

int show_chunk_status(const Settings& settings, bool as_json) {
  return exit_status(with_chunks(settings, Purpose::look, [&](const Control& control) -> Result<void> {
    const Outcome outcome = TRY(control({.verb = Verb::status}));
    (as_json ? print_status_as_json : print_status)(outcome.status, outcome.progress);
    return outcome.status.lmdb_error ? std::unexpected(*outcome.status.lmdb_error) : Result<void>();
  }));
}

int migrate_chunks(const Settings& settings, std::uint64_t bytes_per_second, bool as_json) {
  const auto show = [](const chunks::Progress& progress) {
    const bool counts =
        progress.phase == chunks::Phase::copying || progress.phase == chunks::Phase::verifying;
    show_progress(fmt::format(
        "{}{}", name_of(progress.phase),
        counts ? fmt::format(": {} of {}", progress.done, counted(progress.total, "chunk")) : ""));
  };
  return exit_status(with_chunks(settings, Purpose::migrate, [&](const Control& control) -> Result<void> {
    const Result<chunks::Progress> ended = migrate_now(control, bytes_per_second, show);
    show_progress("");
    const chunks::Progress progress = TRY(ended);
    if (as_json) {
      print_json({{"migration", name_of(progress.phase)},
                  {"obstacle", progress.obstacle.value_or(Error{}).message},
                  {"bytes_returned", progress.bytes_returned},
                  {"chunks_copied", progress.chunks_copied},
                  {"bytes_copied", progress.bytes_copied},
                  {"chunks_shed", progress.chunks_shed},
                  {"unusable", to_json({progress.unusable_count, progress.unusable})}});
    } else {
      print_migration(progress, settings.embedded.directory);
    }
    return progress.obstacle ? std::unexpected(*progress.obstacle) : Result<void>();
  }));
}

int serve_chunks(const Settings& settings) {
  real::block_stop_signals();
  real::WorkerPool pool(4);
  real::Machine machine(pool);
  Result<void> result;
  machine.loop().run([&] {
    if (const auto& address = settings.peers.listen ? settings.peers.listen : settings.peers.name)
      machine.network().open_to_group(*address);
    result = chunks::serve(machine.ports(), settings.embedded.directory, options_of(settings), settings.peers,
                           [&](const std::optional<Endpoint>& bound) -> Result<void> {
                             std::cout << "ready" << (bound ? " chunks=" + port_of(*bound) : "") << '\n'
                                       << std::flush;
                             TRY(real::wait_for_stop_signal(machine.loop(), [] {}));
                             ::alarm(shutdown_seconds);
                             return {};
                           });
  });
  return exit_status(result);
}

}  // namespace restante::program
