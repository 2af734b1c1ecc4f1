#include "tools/restante/migrate/advice.h"

#include <filesystem>

#include "tools/restante/migrate/translation.h"

namespace restante::program {
namespace {

void add_store(const Settings& settings, ConfigText& config) {
  const auto whole = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored).string();
  };
  if (!settings.uses_ceph()) return config.set_text("embedded.directory", whole(settings.embedded.directory));
  const real::RadosOptions& ceph = settings.ceph;
  config.set_text("ceph.conf", whole(ceph.conf));
  config.set_text("ceph.user", ceph.user);
  config.set_text("ceph.index_pool", ceph.index_pool);
  config.set_text("ceph.data_pool", ceph.data_pool);
  config.set_text("ceph.system_pool", ceph.system_pool);
}

void add_naming(const migrate::OldNaming& naming, ConfigText& config) {
  config.set_text("imap.separator", {naming.separator});
  if (naming.has_inbox_prefix) config.set_value("imap.inbox_prefix", "true");
  config.set_text("imap.shared_prefix", naming.shared_prefix);
  config.set_text("imap.public_prefix", naming.public_prefix);
}

}  // namespace

Result<Advice> Advice::of(migrate::dovecot::Installation* dovecot, const migrate::OldNaming& naming,
                          const Settings& settings) {
  Advice advice;
  ConfigText config;
  add_store(settings, config);
  add_naming(naming, config);
  for (const std::string& obstacle : naming.obstacles) advice.gaps.push_back("folder names: " + obstacle);
  if (dovecot == nullptr) {
    advice.gaps.emplace_back("IMAP does not tell a server's settings, passwords or POP3 UIDLs");
  } else {
    const auto departures = migrate::dovecot::Departure::parse(
        TRY(dovecot->tools().output_of({"doveconf", "-c", dovecot->file(), "-n"})));
    const auto with_secrets = migrate::dovecot::Departure::parse(
        TRY(dovecot->tools().output_of({"doveconf", "-c", dovecot->file(), "-n", "-P"})));
    Translation translation{*dovecot, config, advice.gaps};
    translate_server(translation);
    translate_certificates(translation, with_secrets);
    advice.for_postfix = translate_mta(translation);
    translate_logins(translation);
    if (dovecot->has_sieve()) translate_sieve(translation);
    name_the_rest(translation, departures);
  }
  advice.configuration = config.text();
  return advice;
}

}  // namespace restante::program
