#pragma once

#include "core/migrate/dovecot/settings.h"
#include "io/disk.h"

namespace restante::migrate::dovecot {

// The Dovecot on this machine, made ready to be read. Nothing in it changes Dovecot's own files.
class Installation : Pinned {
 public:
  enum class Reach : std::uint8_t { own_folders, public_folders };

  // `directory` is new, only ours to write, and readable by all. If Dovecot is stopped, this starts what it
  // needs of it.
  static Result<std::unique_ptr<Installation>> open(ChildProcesses& processes, Disk& disk,
                                                    const std::string& file, const std::string& directory);
  Installation(ChildProcesses& processes, std::string file) : tools_(processes), file_(std::move(file)) {}

  Tools& tools() { return tools_; }
  const std::string& file() const { return file_; }
  const Settings& imap() const { return imap_; }
  const Settings& pop3() const { return pop3_; }
  const Settings& delivery() const { return delivery_; }
  bool has_sieve() const { return has_sieve_; }
  const std::string& global_acl() const { return global_acl_; }  // Its file.

  const Arguments& options() const { return options_; }  // For any of its programs.
  Arguments doveadm() const { return Arguments{"doveadm"} + options_; }
  // A session that can read all those folders, whatever their ACLs say. `plugins` are the user's own, if they
  // have any.
  Arguments imap_command(const std::string& user, const std::optional<std::string>& plugins,
                         Reach reach) const;

 private:
  Result<void> find_master(Disk& disk, const std::string& directory);
  Result<void> write_global_acls(const std::string& directory);
  Result<void> find_scripts();
  void quieten();
  void show_all_mail();

  Tools tools_;
  std::string file_;
  Settings imap_;
  Settings pop3_;
  Settings delivery_;
  bool has_sieve_ = false;
  std::string global_acl_;
  Arguments options_;
  Arguments imap_options_;
  std::map<Reach, Arguments> acl_options_{{Reach::own_folders, {}}, {Reach::public_folders, {}}};
  std::unique_ptr<ChildProcess> own_master_;
};

}  // namespace restante::migrate::dovecot
