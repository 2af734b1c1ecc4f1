#include "tools/restante/commands/certificates.h"

#include "real/openssl_tls_client.h"

namespace restante::program {

Result<void> Certificates::load_into(Settings& settings) {
  if (settings.certificates.empty() && !settings.mta_ca_file.empty())
    return fail(Errc::invalid, "lmtp.client_ca_file needs a certificate of the server's own");
  TRY(reload(settings));
  if (!settings.certificates.empty()) settings.server.tls = &own_;
  settings.server.admin.certificate_ends = [this] { return own_.ends(); };
  if (!settings.mta_ca_file.empty()) settings.server.tls_for_mta = &for_mta_;
  if (jobs::submissions::RelayOptions& relay = settings.server.submissions.relay; relay.address) {
    for_relay_ = TRY(real::make_tls_client(settings.relay_ca_file));
    relay.tls = for_relay_.get();
    relay.hostname = settings.server.hostname;
  }
  return {};
}

Result<void> Certificates::reload(const Settings& settings) {
  if (!settings.mta_ca_file.empty()) TRY(for_mta_.load(settings.certificates, settings.mta_ca_file));
  return own_.load(settings.certificates);
}

}  // namespace restante::program
