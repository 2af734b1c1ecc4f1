#pragma once

#include <functional>

#include "io/child_processes.h"

namespace restante::migrate::dovecot {

using Arguments = std::vector<std::string>;
using LineVisitor = std::function<Result<void>(std::string_view line)>;

// Runs the programs by which Dovecot's settings and data are read. They have root's rights, which we may have
// given up.
class Tools {
 public:
  explicit Tools(ChildProcesses& processes) : processes_(processes) {}

  Result<std::unique_ptr<ChildProcess>> start(const Arguments& arguments) {
    return processes_.start(arguments);
  }
  // Whatever its exit status.
  Result<Programs::Exit> try_lines(const Arguments& arguments, const LineVisitor& visit,
                                   std::string_view input = "");
  // These fail unless it exits with 0.
  Result<void> for_each_line(const Arguments& arguments, const LineVisitor& visit,
                             std::string_view input = "");
  Result<std::string> output_of(const Arguments& arguments);  // Up to 16 MiB.
  Result<std::string> read_file(const std::string& path) { return output_of({"cat", "--", path}); }
  Result<bool> exists(const std::string& path);  // It fails if it cannot tell.

 private:
  ChildProcesses& processes_;
};

Result<void> check_exit(const Arguments& arguments, const Programs::Exit& exit);  // With what it has said.

inline Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace restante::migrate::dovecot
