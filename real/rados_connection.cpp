#include "real/rados_connection.h"

#include <fmt/core.h>
#include <rados/librados.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "real/posix.h"
#include "real/rados_cluster.h"

namespace restante::real {
namespace {

// A file that cannot be read counts as empty.
std::size_t hash_of_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::hash<std::string>()(bytes.str());
}

// Ceph takes a list of candidates, and has already put in $cluster and $name.
std::vector<std::string> paths_in(rados_t handle, const char* setting) {
  std::array<char, 8192> value{};
  if (rados_conf_get(handle, setting, value.data(), value.size()) < 0) return {};
  std::ranges::replace_if(value, [](char c) { return c == ',' || c == ';'; }, ' ');
  std::istringstream list(value.data());
  std::vector<std::string> paths;
  for (std::string path; list >> path;) paths.push_back(path);
  return paths;
}

}  // namespace

Result<std::shared_ptr<RadosConnection>> RadosConnection::connect(const RadosOptions& options) {
  auto connection = std::make_shared<RadosConnection>();
  TRY(connection->configure(options));
  if (const int status = rados_connect(connection->handle_); status < 0) {
    const std::string what =
        fmt::format("cannot reach the Ceph cluster of {} as client.{}", options.conf, options.user);
    return fail(Errc::unavailable, system_failure(what, -status).error().message);
  }
  return connection;
}

RadosConnection::~RadosConnection() {
  if (handle_ != nullptr) rados_shutdown(handle_);
}

Result<void> RadosConnection::configure(const RadosOptions& options) {
  if (const int status = rados_create(&handle_, options.user.c_str()); status < 0)
    return system_failure("librados", -status);
  remember_file(options.conf);
  if (const int status = rados_conf_read_file(handle_, options.conf.c_str()); status < 0) {
    return fail(
        Errc::invalid,
        system_failure("cannot read the Ceph configuration " + options.conf, -status).error().message);
  }
  const std::string connect_seconds = std::to_string(options.connect_timeout.count());
  const KeyValues settings = {
      {"client_mount_timeout", connect_seconds},
      {"rados_mon_op_timeout", connect_seconds},
      {"rados_osd_op_timeout", std::to_string(options.operation_timeout.count())},
      // At these limits librados would block the submitting loop. Our sessions bound what is in flight.
      {"objecter_inflight_ops", "0"},
      {"objecter_inflight_op_bytes", "0"},
  };
  for (const auto& [name, value] : settings) {
    if (const int status = rados_conf_set(handle_, name.c_str(), value.c_str()); status < 0)
      return system_failure(name, -status);
  }
  // Before librados reads them, so that no change can fall in between unseen.
  for (const char* setting : {"keyring", "keyfile"}) {
    for (const std::string& path : paths_in(handle_, setting)) remember_file(path);
  }
  return {};
}

void RadosConnection::remember_file(const std::string& path) {
  files_.emplace_back(path, hash_of_file(path));
}

bool RadosConnection::have_files_changed() const {
  return std::ranges::any_of(files_,
                             [](const auto& file) { return hash_of_file(file.first) != file.second; });
}

Result<std::string> RadosConnection::fsid() const {
  std::array<char, 64> text{};
  if (const int status = rados_cluster_fsid(handle_, text.data(), text.size()); status < 0)
    return system_failure("the fsid of the Ceph cluster", -status);
  return text.data();
}

std::optional<std::uint64_t> RadosConnection::free_bytes() const {
  rados_cluster_stat_t usage{};
  if (::rados_cluster_stat(handle_, &usage) < 0 || usage.kb == 0) return std::nullopt;
  return usage.kb_avail << 10U;
}

Result<std::string> RadosConnection::ask_monitors(const std::string& command) const {
  const char* text = command.c_str();
  char* answer = nullptr;
  std::size_t length = 0;
  const int status = rados_mon_command(handle_, &text, 1, nullptr, 0, &answer, &length, nullptr, nullptr);
  const std::unique_ptr<char, void (*)(char*)> owned(answer, rados_buffer_free);
  if (status < 0) return system_failure(command, -status);
  return std::string(answer, length);
}

Result<RadosConnection::Context> RadosConnection::open(std::int64_t pool, const std::string& space) const {
  rados_ioctx_t context = nullptr;
  if (const int status = rados_ioctx_create2(handle_, pool, &context); status < 0)
    return fail(Errc::unavailable, system_failure("cannot open a pool", -status).error().message);

  rados_ioctx_set_namespace(context, space.c_str());
  return Context(context, rados_ioctx_destroy);
}

void RadosConnection::when_replaced(const std::shared_ptr<std::function<void()>>& listener) {
  const std::scoped_lock lock(mutex_);
  if (is_replaced_) return (*listener)();
  // Pruning only before the vector would grow keeps its cost constant for each listener.
  if (listeners_.size() == listeners_.capacity()) {
    std::erase_if(listeners_, [](const auto& it) { return it.expired(); });
    listeners_.reserve(2 * listeners_.size());
  }
  listeners_.push_back(listener);
}

void RadosConnection::note_replacement() {
  const std::scoped_lock lock(mutex_);
  is_replaced_ = true;
  for (const auto& weak : std::exchange(listeners_, {})) {
    if (const auto listener = weak.lock()) (*listener)();
  }
}

}  // namespace restante::real
