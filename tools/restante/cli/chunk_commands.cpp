#include "tools/restante/cli/chunk_commands.h"

#include <sysexits.h>

#include "tools/restante/cli/decimal_option.h"
#include "tools/restante/cli/size_option.h"
#include "tools/restante/commands/chunks.h"
#include "tools/restante/commands/commands.h"

namespace restante::program {

ChunkCommands::ChunkCommands(CLI::App& app)
    : chunks_(app.add_subcommand("chunks", "Work on a chunk store, and move it off LMDB")
                  ->require_subcommand(1)) {
  chunks_->add_option("--root", root_, "The store's directory; else that of --data or --config")
      ->type_name("DIR");
  chunks_
      ->add_option("--engine", engine_, "With lmdb, a new store is made on LMDB, and one on LMDB stays there")
      ->check(CLI::IsMember({"files", "lmdb"}));
  chunks_->add_subcommand("put", "Store files of up to 4 MiB, and print their addresses")
      ->add_option("file", operands_, "- is standard input")
      ->required();
  chunks_->add_subcommand("get", "Write a chunk to standard output")
      ->add_option("address", operands_)
      ->required()
      ->expected(1)
      ->allow_extra_args(false);
  chunks_->add_subcommand("rm", "Remove chunks, for good")->add_option("address", operands_)->required();
  CLI::App* listing = chunks_->add_subcommand("ls", "Print all addresses, in order");
  CLI::App* verifying =
      chunks_->add_subcommand("verify", "Read every chunk; repair or set aside what is damaged");
  CLI::App* reporting =
      chunks_->add_subcommand("status", "Print counts, space, the migration's phase and the peers");
  CLI::App* migrating = chunks_->add_subcommand(
      "migrate", "Move all chunks from LMDB to files now, and delete the environment");
  add_size_option(*migrating, "--bytes-per-second", bytes_per_second_,
                  "Such as 20M; by default there is no limit");
  for (CLI::App* command : {listing, verifying, reporting, migrating})
    command->add_flag("--json", as_json_, "Print JSON");

  CLI::App* serving = chunks_->add_subcommand(
      "serve", "Migrate in the background and meet the peers, until SIGTERM or Ctrl-C");
  serving->add_option("--node", nodes_, "Each node, this one too; repeatable")
      ->type_name("ADDR")
      ->delimiter(',');
  serving->add_option("--name", name_, "Which of them this one is")->type_name("ADDR");
  serving->add_option("--listen", listen_, "If that is not where it listens")->type_name("ADDR");
  serving->add_option("--key-file", key_file_, "The key that all nodes share")->type_name("FILE");
  serving->add_option("--group-size", group_size_, "How many nodes hold each chunk; 7")
      ->transform(decimal())
      ->check(CLI::Range(1UZ, chunks::peers::max_nodes));
}

Result<void> ChunkCommands::apply_flags(Settings& settings) const {
  if (!root_.empty()) settings.embedded.directory = root_;
  if (settings.embedded.directory.empty())
    return fail(Errc::invalid, "choose a chunk store: chunks --root DIR");
  if (!engine_.empty())
    settings.embedded.engine = engine_ == "lmdb" ? chunks::Engine::lmdb : chunks::Engine::files;

  chunks::peers::Options& peers = settings.peers;
  if (!nodes_.empty()) peers.nodes.clear();
  for (const std::string& node : nodes_) peers.nodes.push_back(TRY(Endpoint::parse(node)));
  if (!name_.empty()) peers.name = TRY(Endpoint::parse(name_));
  if (!listen_.empty()) peers.listen = TRY(Endpoint::parse(listen_));
  if (!key_file_.empty()) peers.key_file = key_file_;
  if (group_size_ > 0) peers.group_size = group_size_;
  return {};
}

int ChunkCommands::run(Settings settings) const {
  if (const Result<void> applied = apply_flags(settings); !applied)
    return complain(applied.error(), EX_USAGE);
  const std::string command = chunks_->get_subcommands().front()->get_name();
  if (command == "put") return put_chunks(settings, operands_);
  if (command == "get") return get_chunk(settings, operands_.front());
  if (command == "rm") return remove_chunks(settings, operands_);
  if (command == "ls") return list_chunks(settings, as_json_);
  if (command == "verify") return verify_chunks(settings, as_json_);
  if (command == "status") return show_chunk_status(settings, as_json_);
  if (command == "migrate") return migrate_chunks(settings, bytes_per_second_, as_json_);
  return serve_chunks(settings);
}

}  // namespace restante::program
