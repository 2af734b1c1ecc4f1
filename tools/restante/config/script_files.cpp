#include "tools/restante/config/script_files.h"

#include <cstdio>
#include <memory>

#include "core/sieve/options.h"
#include "real/posix.h"

namespace restante::program {

Result<std::string> read_script_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"), std::fclose);
  std::FILE* input = path == "-" ? stdin : file.get();
  std::string text(sieve::max_script_bytes + 1, '\0');
  if (input != nullptr) text.resize(std::fread(text.data(), 1, text.size(), input));
  if (input == nullptr || std::ferror(input) != 0) return real::system_failure(path);
  return text;
}

}  // namespace restante::program
