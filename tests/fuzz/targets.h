#pragma once

#include <map>
#include <string_view>

#include "io/result.h"

// Each takes any bytes, and fails if the code under test has broken a promise.
namespace restante::fuzz {

Result<void> commit(std::string_view input);
Result<void> console(std::string_view input);
Result<void> files(std::string_view input);
Result<void> imap(std::string_view input);
Result<void> lmtp(std::string_view input);
Result<void> log(std::string_view input);
Result<void> managesieve(std::string_view input);
Result<void> mime(std::string_view input);
Result<void> mta(std::string_view input);
Result<void> old_site(std::string_view input);
Result<void> pack(std::string_view input);
Result<void> backup_pack(std::string_view input);
Result<void> pop3(std::string_view input);
Result<void> proxy(std::string_view input);
Result<void> record(std::string_view input);
Result<void> segment(std::string_view input);
Result<void> sieve(std::string_view input);
Result<void> submission(std::string_view input);
Result<void> tokens(std::string_view input);
Result<void> users(std::string_view input);

inline std::map<std::string_view, Result<void> (*)(std::string_view)> targets() {
  return {{"commit", commit},
          {"console", console},
          {"files", files},
          {"imap", imap},
          {"lmtp", lmtp},
          {"managesieve", managesieve},
          {"mime", mime},
          {"mta", mta},
          {"old_site", old_site},
          {"pop3", pop3},
          {"proxy", proxy},
          {"record", record},
          {"segment", segment},
          {"sieve", sieve},
          {"submission", submission},
          {"tokens", tokens},
          {"users", users},
          {"log", log},
          {"pack", pack},
          {"backup_pack", backup_pack}};
}

}  // namespace restante::fuzz
