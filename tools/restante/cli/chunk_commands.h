#pragma once

#include <CLI/CLI.hpp>

#include <optional>
#include <string>
#include <vector>

#include "tools/restante/config/settings.h"

namespace restante::program {

// The arguments of "chunks".
class ChunkCommands : Pinned {
 public:
  explicit ChunkCommands(CLI::App& app);

  bool is_chosen() const { return chunks_->parsed(); }
  int run(Settings settings) const;

 private:
  Result<void> apply_flags(Settings& settings) const;

  CLI::App* chunks_;
  std::string root_;
  std::string engine_;
  std::vector<std::string> operands_;
  bool as_json_ = false;
  std::uint64_t bytes_per_second_ = 0;
  std::vector<std::string> nodes_;
  std::string name_;
  std::string listen_;
  std::string key_file_;
  std::size_t group_size_ = 0;
};

}  // namespace restante::program
