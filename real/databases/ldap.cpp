#include "real/databases/ldap.h"

#include <fmt/format.h>
#include <ldap.h>

#include <span>

#include "io/text.h"
#include "real/connection_pool.h"

namespace restante::real {
namespace {

timeval timeval_until(Instant deadline) {
  const auto left = std::max(time_until(deadline), 1ms);
  return {left / 1s, (left % 1s) / 1us};
}

berval berval_of(std::string& text) { return {text.size(), text.data()}; }

std::string escaped_for_filter(std::string value) {
  berval plain = berval_of(value);
  berval escaped{};
  INVARIANT(ldap_bv2escaped_filter_value(&plain, &escaped) == 0);
  if (escaped.bv_val == nullptr) return "";
  std::string text(escaped.bv_val, escaped.bv_len);
  ber_memfree(escaped.bv_val);
  return text;
}

Result<bool> needs_starttls(const std::string& url, const Transport& transport) {
  LDAPURLDesc* parts = nullptr;
  if (ldap_url_parse(url.c_str(), &parts) != 0)
    return fail(Errc::invalid, fmt::format("{:?} is not a URL such as ldaps://HOST", url));
  const std::string host = parts->lud_host != nullptr ? parts->lud_host : "localhost";
  const bool is_plain = std::string_view(parts->lud_scheme) == "ldap";
  ldap_free_urldesc(parts);
  return is_plain && transport.needs_tls(host);
}

class LdapConnection : Pinned {
 public:
  Result<void> open(const LdapOptions& options, const std::string& url, Instant deadline) {
    LDAP* made = nullptr;
    TRY(check(ldap_initialize(&made, url.c_str())));
    session_.reset(made);
    const int version = LDAP_VERSION3;
    const int demand = LDAP_OPT_X_TLS_DEMAND;
    const int as_client = 0;
    ldap_set_option(made, LDAP_OPT_PROTOCOL_VERSION, &version);
    ldap_set_option(made, LDAP_OPT_REFERRALS,
                    LDAP_OPT_OFF);  // Active Directory refers to servers that would be asked anonymously.
    ldap_set_option(made, LDAP_OPT_CONNECT_ASYNC, LDAP_OPT_ON);  // Else a TLS handshake has no timeout.
    ldap_set_option(made, LDAP_OPT_X_TLS_REQUIRE_CERT, &demand);
    // A session's own TLS settings begin without the system's certificates.
    ldap_set_option(made, LDAP_OPT_X_TLS_CACERTFILE, options.transport.trusted_file().c_str());
    const bool starts_tls = TRY(needs_starttls(url, options.transport));
    if ((starts_tls || to_lower(url).starts_with("ldaps:")) &&
        ldap_set_option(made, LDAP_OPT_X_TLS_NEWCTX, &as_client) != 0)
      return fail(Errc::unavailable, "the certificates to trust cannot be read");
    set_deadline(deadline);
    if (starts_tls) TRY(check(ldap_start_tls_s(made, nullptr, nullptr)));
    const Result<void> bound = bind(options.bind_dn, options.password, deadline);
    return bound ? bound : fail(Errc::unavailable, "the bind for searches fails: " + bound.error().message);
  }

  Result<void> bind(const std::string& dn, std::string password, Instant deadline) {
    set_deadline(deadline);
    berval secret = berval_of(password);
    const int status =
        ldap_sasl_bind_s(session_.get(), dn.c_str(), LDAP_SASL_SIMPLE, &secret, nullptr, nullptr, nullptr);
    return status == LDAP_INVALID_CREDENTIALS ? fail(Errc::denied, "the password is wrong") : check(status);
  }

  Result<std::vector<Ldap::Entry>> search(const std::string& base, const std::string& filter,
                                          std::vector<std::string> attributes, Instant deadline) {
    std::vector<char*> names;
    if (attributes.empty()) attributes.emplace_back(LDAP_NO_ATTRS);
    names.reserve(attributes.size() + 1);
    for (std::string& name : attributes) names.push_back(name.data());
    names.push_back(nullptr);
    timeval patience = timeval_until(deadline);
    LDAPMessage* found = nullptr;
    const int status =
        ldap_search_ext_s(session_.get(), base.c_str(), LDAP_SCOPE_SUBTREE, filter.c_str(), names.data(), 0,
                          nullptr, nullptr, &patience, Ldap::max_entries, &found);
    const std::unique_ptr<LDAPMessage, decltype(&ldap_msgfree)> owned(found, ldap_msgfree);
    TRY(check(status));  // Also if the base is missing, which says nothing of the user.
    std::vector<Ldap::Entry> entries;
    for (LDAPMessage* it = ldap_first_entry(session_.get(), found); it != nullptr;
         it = ldap_next_entry(session_.get(), it))
      entries.push_back(entry_of(it, attributes));
    return entries;
  }

 private:
  static Result<void> check(int status) {
    return status == LDAP_SUCCESS ? Result<void>() : fail(Errc::unavailable, ldap_err2string(status));
  }

  void set_deadline(Instant deadline) {
    const timeval patience = timeval_until(deadline);
    for (const int option : {LDAP_OPT_NETWORK_TIMEOUT, LDAP_OPT_TIMEOUT})
      ldap_set_option(session_.get(), option, &patience);
  }

  Ldap::Entry entry_of(LDAPMessage* found, const std::vector<std::string>& attributes) {
    const std::unique_ptr<char, decltype(&ldap_memfree)> dn(ldap_get_dn(session_.get(), found), ldap_memfree);
    Ldap::Entry entry{dn ? dn.get() : ""};
    for (const std::string& name : attributes) {
      berval** values = ldap_get_values_len(session_.get(), found, name.c_str());
      for (const berval* value : std::span(values, static_cast<std::size_t>(ldap_count_values_len(values))))
        entry.attributes[to_lower(name)].emplace_back(value->bv_val, value->bv_len);
      ldap_value_free_len(values);
    }
    return entry;
  }

  struct Unbind {
    void operator()(LDAP* session) const { ldap_unbind_ext(session, nullptr, nullptr); }
  };
  std::unique_ptr<LDAP, Unbind> session_;
};

class PooledLdap final : public Ldap {
 public:
  explicit PooledLdap(LdapOptions options)
      : options_(std::move(options)),
        for_searches_(options_.connections, std::bind_front(&PooledLdap::connect, this)),
        for_binds_(options_.connections, std::bind_front(&PooledLdap::connect, this)) {}

  Result<std::vector<Entry>> search(const Statement& filter, const std::vector<std::string>& attributes,
                                    Instant deadline) override {
    std::string text = filter.pieces.front();
    for (std::size_t i = 0; i < filter.values.size(); ++i)
      text += escaped_for_filter(filter.values[i]) + filter.pieces[i + 1];
    return for_searches_.run<std::vector<Entry>>(
        [base = options_.base, text, attributes, deadline](LdapConnection& it) {
          return it.search(base, text, attributes, deadline);
        },
        deadline);
  }

  Result<void> bind(const std::string& dn, const std::string& password, Instant deadline) override {
    // RFC 4513 lets such a bind succeed, as nobody.
    if (dn.empty() || password.empty()) return fail(Errc::denied, "the password is empty");
    return for_binds_.run<void>(
        [dn, password, deadline](LdapConnection& it) { return it.bind(dn, password, deadline); }, deadline);
  }

 private:
  // Each server gets its share of the time that is left, so that one that hangs does not hide the next.
  Result<std::unique_ptr<LdapConnection>> connect(Instant deadline) const {
    Result<void> opened;
    for (auto left = std::ssize(options_.urls); const std::string& url : options_.urls) {
      auto connection = std::make_unique<LdapConnection>();
      const Duration spared = time_until(deadline) * (left - 1) / left;
      opened = connection->open(options_, url, deadline - spared);
      if (opened) return connection;
      opened = fail(url, opened.error());
      --left;
    }
    return std::unexpected(opened.error());
  }

  LdapOptions options_;
  ConnectionPool<LdapConnection> for_searches_;
  ConnectionPool<LdapConnection> for_binds_;  // A bind changes whose rights a connection has.
};

}  // namespace

Result<std::unique_ptr<Ldap>> open_ldap(const LdapOptions& options) {
  INVARIANT(!options.urls.empty());
  for (const std::string& url : options.urls) TRY(needs_starttls(url, options.transport));
  return std::make_unique<PooledLdap>(options);
}

}  // namespace restante::real
