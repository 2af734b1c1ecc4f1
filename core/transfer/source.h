#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/transfer/listing.h"

namespace restante::transfer {

struct Folder {
  std::string name;            // In UTF-8, with "/" between its levels. Two may have the same.
  std::string place;           // Where the source has it: unlike that of any other, and free of passwords.
  std::set<std::string> uses;  // Of RFC 6154, such as "Sent".
  std::string name_there;      // Once with_usable_name() has set `name`.
};

struct Contents {
  std::vector<Folder> folders;
  std::vector<std::string> subscriptions;
  std::string place;  // Of the whole source, like Folder::place.
  // How its clients know the names, as far as it shows.
  char separator = '\0';
  bool has_inbox_prefix = false;
  std::set<std::string> annotations;  // Like those of a FolderListing: the user's own on the server.
};

// Takes messages one after the other. Its calls may suspend.
class Receiver : public Port {
 public:
  virtual Result<void> write(std::string_view bytes) = 0;
  // Ends the message of that index among those that were asked for. With an error, what has been written of
  // it is void.
  //   Errc::not_found  It has been removed since it was listed.
  virtual Result<void> end(std::size_t index, const Result<void>& outcome) = 0;
};

// Where an import or a restore gets its mail. It never changes what it reads.
class Source : public Port {
 public:
  virtual Result<Contents> contents() = 0;
  // Lists one folder of contents(). The calls below are about the folder that was opened last.
  virtual Result<FolderListing> open(const Folder& folder) = 0;
  // Ends each of these messages once, in this order. Fails only if the receiver does, or if nothing more can
  // be read.
  virtual Result<void> read(std::span<const Listed> messages, Receiver& receiver) = 0;
  virtual std::string place_of(const Listed& message) const = 0;

  // The key that a message of this listing would have in a folder of another name.
  virtual mail::BlobId key_under(const std::string& /*name*/, const FolderListing& /*listing*/,
                                 const Listed& message) const {
    return message.key;
  }
  // Of a place that contents() no longer has. Errc::exists, with the cause, if its folder may only be out of
  // reach.
  virtual Result<void> check_gone(const std::string& /*place*/) { return {}; }
};

}  // namespace restante::transfer
