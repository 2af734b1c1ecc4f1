#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/mail/ids.h"
#include "core/transfer/remote/login.h"

namespace restante::transfer::remote {

// What EXAMINE tells. Each number is 0 if it does not.
struct Examined {
  std::optional<std::uint64_t> messages;
  std::uint32_t uid_validity = 0;
  mail::Uid uid_next = 0;
  mail::ModSeq modseq = 0;
};

// A login and an open folder that outlast their connection: the command after a broken one gets a new one.
class Session : Pinned {
 public:
  Session(Network& network, Url url, RemoteOptions options)
      : network_(network), url_(std::move(url)), shown_url_(url_), options_(std::move(options)) {}

  Result<void> start();
  const Url& url() const { return shown_url_; }  // For reports and records.
  void name_places_after(std::string user) { shown_url_.user = std::move(user); }
  bool offers(const std::string& capability) const { return client_ && client_->offers(capability); }

  // Opens a folder for reading only, by the server's name for it.
  Result<Examined> examine(const std::string& name);
  // Fails if nothing more can be read of the open folder.
  Result<Reply> ask(const Command& command, const Handler& handler = {});
  // Asks once more after a broken reply, since the connection may only have been idle for too long.
  Result<Reply> insist(const Command& command, const Handler& handler = {});
  void note_progress() { client_->note_progress(); }  // For handlers; see Client.

 private:
  struct OpenFolder {
    std::string name;
    std::uint32_t uid_validity = 0;
  };

  Result<void> reconnect();
  Result<Reply> ask_connected(const Command& command, const Handler& handler);
  Result<Examined> examine_connected(const std::string& name);

  Network& network_;
  Url url_;
  Url shown_url_;
  RemoteOptions options_;
  std::unique_ptr<Client> client_;
  std::optional<OpenFolder> folder_;
  Result<void> reachable_;
};

}  // namespace restante::transfer::remote
